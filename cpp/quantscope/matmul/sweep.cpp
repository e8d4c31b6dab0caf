#include "quantscope/matmul/sweep.hpp"

#include <algorithm>
#include <cstring>

#include "quantscope/kernels/path.hpp"

namespace quantscope::matmul {
namespace {

using namespace kernels;

/// With fewer rows or panels than these, Strassen's sums cost more than they save.
constexpr std::size_t kLeastStrassenRows = 16;
constexpr std::size_t kLeastStrassenPanels = 4;
/// With more rows than these, unpacking a chunk once costs less than widening it for each tile.
constexpr std::size_t kMostPackedRows = 12;

}  // namespace

Sweep::Sweep(const PanelLayout& layout, std::size_t rows)
    : layout_(layout),
      scaling_(active<ScalingKernels>()),
      product_(layout.bits == 8 ? active<DotKernels>().bytes : active<DotKernels>().nibbles),
      strassen_(active<Strassen>()),
      tiledRows_((rows + 1) / kTileRows * kTileRows),  // A tile pays from three rows on.
      rows_(rows),
      activations_(std::make_unique<ActivationChunk[]>(
          toSize(ceilDiv(layout.columns, kChunkColumns) * std::max(rows, tiledRows_)))) {}

std::size_t Sweep::lengthAt(std::size_t column) const {
  return std::min(kChunkColumns, layout_.paddedColumns - column);
}

ActivationChunk* Sweep::rowsAt(std::size_t column) {
  return &activations_[column / kChunkColumns * std::max(rows_, tiledRows_)];
}

StrassenStep* Sweep::stepsAt(std::size_t column) { return &steps_[strassenSteps(strassenRows_, column)]; }

void Sweep::load(std::size_t panels) {
  for (std::size_t row = 0; row < rows_; ++row) {
    for (std::size_t first = 0; first < layout_.columns; first += kChunkColumns) {
      ActivationChunk& chunk = rowsAt(first)[row];
      fill(row, first, std::min(kChunkColumns, layout_.columns - first), lengthAt(first), chunk);
      if (product_.arrange != nullptr) product_.arrange(chunk, lengthAt(first));
    }
  }
  if (strassen_.combine == nullptr || layout_.segment < kChunkColumns) return;
  if (tiledRows_ < kLeastStrassenRows || panels < kLeastStrassenPanels) return;
  strassenRows_ = std::min(tiledRows_ - tiledRows_ % kStrassenRows, kMostStrassenRows);
  steps_ = std::make_unique_for_overwrite<StrassenStep[]>(strassenSteps(strassenRows_, layout_.paddedColumns));
  for (std::size_t first = 0; first < layout_.columns; first += kChunkColumns) {
    strassen_.combine({rowsAt(first), strassenRows_}, lengthAt(first), stepsAt(first));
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
  load(count);

  // Results are summed side by side and then moved: rows of `out` may all fall in one set of the cache.
  std::vector<Lanes<float>> sums(2 * rows_);
  const std::size_t half = (count + 1) / 2;
  for (std::size_t index = 0; index < half; ++index) {
    Target both[2] = {};
    const std::span targets(both, index + half < count ? 2 : 1);
    for (std::size_t slot = 0; slot < targets.size(); ++slot) {
      const std::size_t first = starts[index + slot * half];
      const std::uint8_t* panel = panels[first / kPanelRows].bytes();
      targets[slot] = {panel + layout_.codesAt, first, &sums[slot * rows_]};
      open(slot, panel);
    }
    runPair(targets);
    for (const Target& target : targets) {
      float* to = static_cast<float*>(out) + target.firstLane;
      const std::size_t lanes = weightRows - target.firstLane;
      if (lanes >= kPanelRows) scaling_.moveResults(target.results, rows_, to, stride);
      // The last panel may be short. No other follows it in its slot.
      for (std::size_t row = 0; row < rows_ && lanes < kPanelRows; ++row) {
        std::memcpy(to + row * stride, &target.results[row], lanes * sizeof(float));
      }
    }
  }
}

void Sweep::runPair(std::span<const Target> targets) {
  std::size_t firstSegment = 0;
  for (std::size_t first = 0; first < layout_.columns; first += kChunkColumns) {
    const std::size_t length = lengthAt(first);
    const std::size_t segments = (length + layout_.segment - 1) / layout_.segment;
    const std::size_t at = first * (kPanelRows * layout_.bits / 8);
    const ActivationChunk* rows = rowsAt(first);
    const auto deliver = [&](std::size_t slot, std::size_t row, std::size_t most, const DotTile& dots) {
      const Target& target = targets[slot];
      use({slot, rows + row, row, std::min(most, rows_ - row), target.firstLane, firstSegment, segments, &dots,
           target.results + row});
    };
    for (std::size_t row = tiledRows_; row < rows_; ++row) {
      product_.row(rows[row], targets.front().codes + at, targets.back().codes + at, length, layout_.segment, dots_);
      for (std::size_t slot = 0; slot < targets.size(); ++slot) deliver(slot, row, 1, dots_[slot][0]);
    }
    for (std::size_t slot = 0; slot < targets.size() && tiledRows_ > 0; ++slot) {
      const std::uint8_t* codes = targets[slot].codes + at;
      DotTile* dots = dots_[0].data();
      if (strassenRows_ > 0) {
        strassen_.multiply(stepsAt(first), strassenRows_, codes, length, dots);
        deliver(slot, 0, strassenRows_, *dots);
      }
      const bool packed = product_.packedTile != nullptr && tiledRows_ - strassenRows_ <= kMostPackedRows;
      const Product::Tile tile = packed ? product_.packedTile : product_.tile;
      for (std::size_t row = strassenRows_; row < tiledRows_; row += kTileRows) {
        if (row == strassenRows_ && !packed) product_.unpack(codes, length, unpacked_);
        tile(rows + row, packed ? codes : unpacked_.bytes, length, layout_.segment, dots);
        deliver(slot, row, kTileRows, *dots);
      }
    }
    firstSegment += segments;
  }
}

}  // namespace quantscope::matmul
