#include <algorithm>
#include <limits>
#include <utility>

#include "quantscope/error.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/matmul/panels/grid_reader.hpp"
#include "quantscope/matmul/panels/panel_part.hpp"
#include "quantscope/matmul/panels/sweep.hpp"

namespace quantscope::matmul {
namespace {

using namespace kernels;

/// Up to this many columns, a sum of products of two 9-bit differences fits in int32.
constexpr std::size_t kSafeColumns = std::numeric_limits<std::int32_t>::max() / (255 * 255);

/// With more rows than these, unpacking a chunk once costs less than widening it for each tile.
constexpr std::size_t kMostPackedRows = 12;

/// Multiplies the codes of a panel of pairs as they are.
class CodeSweep : public Sweep {
 public:
  using Sweep::Sweep;

 protected:
  /// Comes before a panel's first chunk.
  virtual void open(const Target& target) = 0;

  void arrange(ActivationChunk& chunk, std::size_t padded) const {
    if (product_.arrange != nullptr) product_.arrange(chunk, padded);
  }

 private:
  void multiply(std::span<const Target> targets) override {
    for (const Target& target : targets) open(target);
    for (std::size_t first = 0; first < layout_.columns; first += layout_.chunk) multiplyChunk(targets, first);
  }

  void multiplyChunk(std::span<const Target> targets, std::size_t first) {
    const std::size_t length = lengthAt(first);
    const std::size_t at = layout_.codesOf(first);
    for (std::size_t row = tiledRows_; row < rows_; ++row) {
      product_.row(rowsAt(first)[row], targets.front().panel + at, targets.back().panel + at, length, layout_.segment,
                   dots_);
      for (const Target& target : targets) use(target, first, row, 1, dots_[target.slot].data());
    }
    if (tiledRows_ == 0) return;
    const bool packed = product_.packedTile != nullptr && tiledRows_ - strassenRows_ <= kMostPackedRows;
    for (const Target& target : targets) {
      const std::uint8_t* codes = target.panel + at;
      multiplyByStrassen(target, first, codes, false);
      if (!packed) product_.unpack(codes, length, unpacked_);
      multiplyTiles(target, first, packed ? codes : unpacked_.bytes(), packed ? product_.packedTile : product_.tile);
    }
  }

  const Product& product_ = layout_.bits == 8 ? active<DotKernels>().bytes : active<DotKernels>().nibbles;
};

/// f32 activations, quantized a segment at a time.
class FloatSweep final : public CodeSweep {
 public:
  FloatSweep(const PanelLayout& layout, const ColumnFold& fold, Rows<const float> x)
      : CodeSweep(layout, x.count),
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
    arrange(chunk, padded);
  }

  void open(const Target& target) override {
    grids_[target.slot] = readers_[target.slot].read(target.panel, 0, layout_.groups);
    for (std::size_t row = 0; row < constants_.size(); ++row)
      target.results[row].fill(static_cast<float>(constants_[row]));
  }

  void use(const Target& target, std::size_t first, std::size_t row, std::size_t count, const DotTile* dots) override {
    const std::size_t segments = (lengthAt(first) + layout_.segment - 1) >> segmentBits_;
    scaling_.accumulate(rowsAt(first) + row, count, dots, segments, &groups_[first >> segmentBits_],
                        grids_[target.slot], target.results + row);
  }

  const ColumnFold& fold_;
  Rows<const float> x_;
  std::vector<std::uint32_t> groups_;  ///< Of each segment.
  std::vector<double> constants_;      ///< What a fold adds to each row of results.
  int segmentBits_ = std::countr_zero(layout_.segment);
  GridReader readers_[2] = {{layout_, layout_.groups}, {layout_, layout_.groups}};
  PanelGrids grids_[2] = {};
};

/// 8-bit activations. With `totals`, each chunk's sums move on into those, and the results stay zero.
class ExactSweep final : public CodeSweep {
 public:
  ExactSweep(const PanelLayout& layout, const IntRows& a, Results<std::int64_t> totals)
      : CodeSweep(layout, a.count), a_(a), totals_(totals) {}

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

  void open(const Target& target) override {
    if (layout_.mode != Mode::affine) return;
    const auto* zeros = reinterpret_cast<const std::int8_t*>(target.panel + layout_.shiftsAt);
    std::copy_n(zeros, kPanelRows, zeros_[target.slot].begin());
  }

  void use(const Target& target, std::size_t first, std::size_t row, std::size_t count, const DotTile* dots) override {
    auto* sums = reinterpret_cast<Lanes<std::int32_t>*>(target.results + row);
    scaling_.accumulateExact(rowsAt(first) + row, count, dots, zeros_[target.slot], sums);
    for (std::size_t i = 0; totals_.first != nullptr && i < count * kPanelRows; ++i) {
      std::int64_t& total = *totals_.from(row + i / kPanelRows, target.firstLane + i % kPanelRows).first;
      total += std::exchange(sums[i / kPanelRows][i % kPanelRows], 0);
    }
  }

  const IntRows& a_;
  Results<std::int64_t> totals_;
  Lanes<std::int32_t> zeros_[2] = {};
};

}  // namespace

void PanelPart::multiply(Rows<const float> x, Results<float> out, const std::uint8_t* wanted) const {
  if (layout_.cells != Cells::pairs) return multiplyAsWords(x, out, wanted);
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
