#include "quantscope/matmul/panels/sweep.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "quantscope/kernels/path.hpp"

namespace quantscope::matmul {
namespace {

using namespace kernels;

/// With fewer rows or panels than these, Strassen's sums cost more than they save.
constexpr std::size_t kLeastStrassenRows = 16;
constexpr std::size_t kLeastStrassenPanels = 4;

}  // namespace

Sweep::Sweep(const PanelLayout& layout, std::size_t rows, bool hasCodes)
    : layout_(layout),
      scaling_(active<ScalingKernels>()),
      tiledRows_((rows + 1) / kTileRows * kTileRows),  // A tile pays from three rows on.
      rows_(rows),
      strassen_(active<Strassen>()) {
  const Index chunks = ceilDiv(layout.columns, layout.chunk) * std::max(rows, tiledRows_);
  if (hasCodes) activations_ = std::make_unique_for_overwrite<ActivationChunk[]>(toSize(chunks));
}

StrassenStep* Sweep::stepsAt(std::size_t column) { return &steps_[strassenSteps(strassenRows_, column)]; }

void Sweep::load(std::size_t panels) {
  for (std::size_t row = 0; row < std::max(rows_, tiledRows_); ++row) {
    for (std::size_t first = 0; first < layout_.columns; first += layout_.chunk) {
      ActivationChunk& chunk = rowsAt(first)[row];
      if (row >= rows_) chunk = {};
      if (row < rows_) fill(row, first, std::min(layout_.chunk, layout_.columns - first), lengthAt(first), chunk);
    }
  }
  if (strassen_.multiply == nullptr || layout_.segment < layout_.chunk) return;
  if (tiledRows_ < kLeastStrassenRows || panels < kLeastStrassenPanels) return;
  strassenRows_ = tiledRows_ - tiledRows_ % kStrassenRows;
  steps_ = std::make_unique_for_overwrite<StrassenStep[]>(strassenSteps(strassenRows_, layout_.paddedColumns));
  for (std::size_t first = 0; first < layout_.columns; first += layout_.chunk) {
    strassen_.combineRows({rowsAt(first), strassenRows_}, lengthAt(first), stepsAt(first));
  }
}

void Sweep::run(std::span<const Panel> panels, std::size_t weightRows, const std::uint8_t* wanted, void* out,
                std::size_t stride) {
  std::vector<std::uint32_t> starts(panels.size());
  std::size_t count = 0;
  for (std::size_t first = 0; first < weightRows; first += kPanelRows) {
    const std::size_t end = std::min(first + kPanelRows, weightRows);
    if (wanted == nullptr || std::any_of(wanted + first, wanted + end, std::identity())) starts[count++] = first;
  }
  if (activations_) load(count);
  out_ = static_cast<float*>(out);
  stride_ = stride;
  weightRows_ = weightRows;

  // Results are summed side by side and then moved: rows of `out` may all fall in one set of the cache.
  std::vector<Lanes<float>> sums(2 * rows_);
  const std::size_t half = (count + 1) / 2;
  for (std::size_t index = 0; index < half; ++index) {
    Target both[2] = {};
    const std::span targets(both, index + half < count ? 2 : 1);
    for (std::size_t slot = 0; slot < targets.size(); ++slot) {
      const std::size_t first = starts[index + slot * half];
      targets[slot] = {panels[first / kPanelRows].bytes(), slot, first, &sums[slot * rows_]};
      delivered_[slot] = 0;
    }
    multiply(targets);
    for (const Target& target : targets) deliver(target, rows_);
  }
}

void Sweep::deliver(const Target& target, std::size_t end) {
  std::size_t row = std::exchange(delivered_[target.slot], end);
  float* to = out_ + target.firstLane + row * stride_;
  const std::size_t lanes = weightRows_ - target.firstLane;
  if (lanes >= kPanelRows) return scaling_.moveResults(target.results + row, end - row, to, stride_);
  // The last panel may be short. No other follows it in its slot.
  for (; row < end; ++row, to += stride_) std::memcpy(to, &target.results[row], lanes * sizeof(float));
}

void Sweep::multiplyByStrassen(const Target& target, std::size_t first, const std::uint8_t* weights, bool areWords) {
  if (strassenRows_ == 0) return;
  const std::size_t length = lengthAt(first);
  StrassenWeights combined;
  strassen_.combineWeights(weights, areWords, length, combined);
  const StrassenStep* steps = stepsAt(first);
  const std::size_t stride = strassenSteps(kStrassenRows, length);
  for (std::size_t row = 0; row < strassenRows_; row += kStrassenRows, steps += stride) {
    const std::size_t end = std::min(row + kStrassenRows, rows_);
    strassen_.multiply(steps, combined, length, dots_[0].data());
    use(target, first, row, end - row, dots_[0].data());
    // These stores miss the cache. A few at a time, they finish while the next rows are multiplied.
    if (first + length == layout_.paddedColumns) deliver(target, end);
  }
}

void Sweep::multiplyTiles(const Target& target, std::size_t first, const std::uint8_t* weights, Product::Tile tile) {
  for (std::size_t row = strassenRows_; row < tiledRows_; row += kTileRows) {
    tile(rowsAt(first) + row, weights, lengthAt(first), layout_.segment, dots_[0].data());
    use(target, first, row, std::min(kTileRows, rows_ - row), dots_[0].data());
  }
}

}  // namespace quantscope::matmul
