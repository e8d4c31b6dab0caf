#include <algorithm>
#include <limits>
#include <utility>

#include "quantscope/error.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/matmul/panel_part.hpp"
#include "quantscope/matmul/sweep.hpp"

namespace quantscope::matmul {
namespace {

using namespace kernels;

/// Up to this many columns, a sum of products of two 9-bit differences fits in int32.
constexpr std::size_t kSafeColumns = std::numeric_limits<std::int32_t>::max() / (255 * 255);

/// Expands one panel's parameters at a time to f32.
class GridReader {
 public:
  explicit GridReader(const PanelLayout& layout) : layout_(layout), lanes_(3 * layout.groups) {
    for (std::size_t group = 0; group < layout.groups; ++group) {
      scales()[group].fill(1);
      zeros()[group].fill(layout.lowest());
    }
  }

  PanelGrids read(const std::uint8_t* panel) {
    const std::uint8_t* stored = panel;
    const std::uint8_t* shifts = panel + layout_.shiftsAt;
    if (layout_.scaling == Scaling::columns) return {scales(), nullptr, nullptr};
    if (layout_.scaling == Scaling::superBlocks) {
      for (std::size_t group = 0; group < layout_.groups;
           group += SuperScales::kGroups, stored += sizeof(SuperScales)) {
        kernels_.expandSuper(*reinterpret_cast<const SuperScales*>(stored), scales() + group, offsets() + group);
      }
      return {scales(), nullptr, offsets()};
    }
    if (layout_.mode == Mode::affine) {
      kernels_.expandBytes(reinterpret_cast<const Lanes<std::int8_t>*>(shifts), layout_.groups, zeros());
    }
    return {floats(stored, scales()), layout_.mode == Mode::sym ? nullptr : zeros(),
            layout_.mode == Mode::minmax ? floats(shifts, offsets()) : nullptr};
  }

 private:
  Lanes<float>* scales() { return lanes_.data(); }
  Lanes<float>* zeros() { return scales() + layout_.groups; }
  Lanes<float>* offsets() { return zeros() + layout_.groups; }

  const Lanes<float>* floats(const std::uint8_t* stored, Lanes<float>* room) const {
    if (layout_.scaleType == FloatType::f32) return reinterpret_cast<const Lanes<float>*>(stored);
    kernels_.expandHalves(layout_.scaleType, reinterpret_cast<const Lanes<std::uint16_t>*>(stored), layout_.groups,
                          room);
    return room;
  }

  const ScalingKernels& kernels_ = active<ScalingKernels>();
  const PanelLayout& layout_;
  std::vector<Lanes<float>> lanes_;
};

/// f32 activations, quantized a segment at a time.
class FloatSweep final : public Sweep {
 public:
  FloatSweep(const PanelLayout& layout, const ColumnFold& fold, Rows<const float> x)
      : Sweep(layout, x.count),
        fold_(fold),
        x_(x),
        groups_(toSize(ceilDiv(layout.columns, layout.segment))),
        constants_(layout.scaling == Scaling::columns ? x.count : 0) {
    for (std::size_t i = 0; i < groups_.size(); ++i) groups_[i] = i * layout.segment / layout.groupColumns;
  }

 private:
  void fill(std::size_t row, std::size_t first, std::size_t length, std::size_t padded,
            ActivationChunk& chunk) override {
    const bool folded = layout_.scaling == Scaling::columns;
    const float* values = x_.row(row) + first;
    float staged[kChunkColumns];
    if (folded) {
      constants_[row] += fold_.apply({values, length}, first, staged);
    } else if (length < padded) {
      std::copy_n(values, length, staged);
    }
    if (length < padded) std::fill(staged + length, staged + padded, 0.0F);
    scaling_.quantize(folded || length < padded ? staged : values, padded, layout_.segment,
                      layout_.bits == 8 ? kWordLimit : kByteLimit, chunk);
  }

  void open(std::size_t slot, const std::uint8_t* panel) override { grids_[slot] = readers_[slot].read(panel); }

  void use(const Tile& tile) override {
    auto* results = static_cast<Lanes<float>*>(tile.results);
    if (!constants_.empty() && tile.firstSegment == 0) {
      for (std::size_t row = 0; row < tile.count; ++row)
        results[row].fill(static_cast<float>(constants_[tile.firstRow + row]));
    }
    scaling_.accumulate(tile.rows, tile.count, tile.dots, tile.segments, &groups_[tile.firstSegment], grids_[tile.slot],
                        results);
  }

  const ColumnFold& fold_;
  Rows<const float> x_;
  std::vector<std::uint32_t> groups_;  ///< Of each segment.
  std::vector<double> constants_;      ///< What a fold adds to each row of results.
  GridReader readers_[2] = {GridReader(layout_), GridReader(layout_)};
  PanelGrids grids_[2] = {};
};

/// 8-bit activations. With `totals`, each chunk's sums move on into those, and the results stay zero.
class ExactSweep final : public Sweep {
 public:
  ExactSweep(const PanelLayout& layout, const IntRows& a, Results<std::int64_t> totals)
      : Sweep(layout, a.count), a_(a), totals_(totals) {}

 private:
  void fill(std::size_t row, std::size_t first, std::size_t length, std::size_t padded,
            ActivationChunk& chunk) override {
    const int flip = a_.isSigned ? 128 : 0;
    const std::uint8_t* bytes = a_.row(row) + first;
    std::uint8_t staged[kChunkColumns];
    if (length < padded)
      std::fill(std::copy_n(bytes, length, staged), staged + padded, static_cast<std::uint8_t>(a_.zeroPoint));
    scaling_.widen(length < padded ? staged : bytes, padded, flip, a_.zeroPoint + flip, chunk);
  }

  void open(std::size_t slot, const std::uint8_t* panel) override {
    if (layout_.mode != Mode::affine) return;
    std::copy_n(reinterpret_cast<const std::int8_t*>(panel + layout_.shiftsAt), kPanelRows, zeros_[slot].begin());
  }

  void use(const Tile& tile) override {
    auto* sums = static_cast<Lanes<std::int32_t>*>(tile.results);
    scaling_.accumulateExact(tile.rows, tile.count, tile.dots, zeros_[tile.slot], sums);
    for (std::size_t i = 0; totals_.first != nullptr && i < tile.count * kPanelRows; ++i) {
      const std::size_t row = i / kPanelRows;
      const std::size_t lane = i % kPanelRows;
      *totals_.from(tile.firstRow + row, tile.firstLane + lane).first += std::exchange(sums[row][lane], 0);
    }
  }

  const IntRows& a_;
  Results<std::int64_t> totals_;
  Lanes<std::int32_t> zeros_[2] = {};
};

}  // namespace

void PanelPart::multiply(Rows<const float> x, Results<float> out, const std::uint8_t* wanted) const {
  FloatSweep(layout_, fold_, x).run(panels_, rows_, wanted, out.first, out.stride);
}

void PanelPart::multiplyExact(const IntRows& a, Results<std::int32_t> out) const {
  // Longer rows are summed in 64 bits, since a sum may leave int32 on its way to a result that fits.
  const std::size_t lanes = panels_.size() * kPanelRows;
  const auto wide = layout_.columns > kSafeColumns ? std::make_unique<std::int64_t[]>(a.count * lanes) : nullptr;
  ExactSweep(layout_, a, {wide.get(), lanes}).run(panels_, rows_, nullptr, out.first, out.stride);
  for (std::size_t i = 0; wide && i < a.count * rows_; ++i) {
    const std::size_t row = i / rows_;
    const std::size_t column = i % rows_;
    *out.from(row, column).first = checkedSum(wide[row * lanes + column], a.first + row, column);
  }
}

void failOverflow(std::int64_t sum, Index row, Index column) {
  fail(ErrorCode::overflow, {"int32 overflow: the sum at row ", row, ", column ", column, " is ", sum});
}

}  // namespace quantscope::matmul
