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

}  // namespace

void PanelPart::multiply(Rows<const float> x, Results<float> out, const std::uint8_t* wanted) const {
  const auto& kernels = active<ScalingKernels>();
  const bool folded = layout_.scaling == Scaling::columns;
  Sweep<float> sweep(layout_, x.count);
  double constant = 0;
  sweep.load([&](std::size_t row, std::size_t first, std::size_t length, std::size_t padded, ActivationChunk& chunk) {
    const float* values = x.row(row) + first;
    float staged[kChunkColumns];
    if (folded) {
      constant = (first == 0 ? 0 : constant) + fold_.apply({values, length}, first, staged);
      if (first + length == x.columns) std::fill_n(out.from(row, 0).first, rows_, static_cast<float>(constant));
    } else if (length < padded) {
      std::copy_n(values, length, staged);
    }
    std::fill(staged + length, staged + padded, 0.0F);
    kernels.quantize(folded || length < padded ? staged : values, padded, layout_.segment,
                     layout_.bits == 8 ? 32767 : 127, chunk);
  });

  std::vector<std::uint32_t> groups;
  for (std::size_t column = 0; column < layout_.columns; column += layout_.segment) {
    groups.push_back(static_cast<std::uint32_t>(column / layout_.groupColumns));
  }
  GridReader readers[2] = {GridReader(layout_), GridReader(layout_)};
  PanelGrids grids[2] = {};
  sweep.run(
      panels_, rows_, wanted, out,
      [&](std::size_t slot, const std::uint8_t* panel) { grids[slot] = readers[slot].read(panel); },
      [&](const Sweep<float>::Tile& tile) {
        kernels.accumulate(tile.rows, tile.count, tile.dots, tile.segments, &groups[tile.firstSegment],
                           grids[tile.slot], tile.results);
      });
}

void PanelPart::multiplyExact(const IntRows& a, Results<std::int32_t> out) const {
  const auto& kernels = active<ScalingKernels>();
  const int flip = a.isSigned ? 128 : 0;
  Sweep<std::int32_t> sweep(layout_, a.count);
  sweep.load([&](std::size_t row, std::size_t first, std::size_t length, std::size_t padded, ActivationChunk& chunk) {
    std::uint8_t staged[kChunkColumns];
    std::copy_n(a.row(row) + first, length, staged);
    std::fill(staged + length, staged + padded, static_cast<std::uint8_t>(a.zeroPoint));
    kernels.widen(staged, padded, flip, a.zeroPoint + flip, chunk);
  });

  // Longer rows are summed in 64 bits, since a sum may leave int32 on its way to a result that fits.
  const std::size_t paddedRows = panels_.size() * kPanelRows;
  std::vector<std::int64_t> totals(layout_.columns > kSafeColumns ? a.count * paddedRows : 0);
  Lanes<std::int32_t> zeros[2] = {};
  sweep.run(
      panels_, rows_, nullptr, out,
      [&](std::size_t slot, const std::uint8_t* panel) {
        if (layout_.mode != Mode::affine) return;
        std::copy_n(reinterpret_cast<const std::int8_t*>(panel + layout_.shiftsAt), kPanelRows, zeros[slot].begin());
      },
      [&](const Sweep<std::int32_t>::Tile& tile) {
        kernels.accumulateExact(tile.rows, tile.count, *tile.dots, zeros[tile.slot], tile.results);
        for (std::size_t i = 0; !totals.empty() && i < tile.count * kPanelRows; ++i) {
          const std::size_t row = i / kPanelRows;
          const std::size_t lane = i % kPanelRows;
          totals[(tile.firstRow + row) * paddedRows + tile.firstLane + lane] +=
              std::exchange(*tile.results.from(row, lane).first, 0);
        }
      });
  for (std::size_t i = 0; !totals.empty() && i < a.count * rows_; ++i) {
    const std::size_t row = i / rows_;
    const std::size_t column = i % rows_;
    *out.from(row, column).first = checkedSum(totals[row * paddedRows + column], a.first + row, column);
  }
}

std::int32_t checkedSum(std::int64_t sum, Index row, Index column) {
  if (!std::in_range<std::int32_t>(sum)) {
    fail(ErrorCode::overflow, {"int32 overflow: the sum at row ", row, ", column ", column, " is ", sum});
  }
  return static_cast<std::int32_t>(sum);
}

}  // namespace quantscope::matmul
