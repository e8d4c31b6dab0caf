// adaptive: minmax blocks of unsigned codes, each as narrow as the tolerance allows and each starting on a byte.
#include "quantscope/schemes/grouped/adaptive.hpp"

#include <cstring>

#include "quantscope/kernels/codec/bits.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"
#include "quantscope/schemes/grouped/grouping.hpp"
#include "quantscope/schemes/grouped/integer.hpp"

namespace quantscope {
namespace {

constexpr int kNarrowest = 2;
constexpr int kWidest = 16;
constexpr int kKept = 32;  ///< The width of a block that is kept as f32.

/// Blocks of one width. A parameter that its type cannot hold comes out infinite.
class Block final : public UniformElement {
 public:
  Block(int width, FloatType type)
      : UniformElement({.bits = width, .highestCode = (1 << width) - 1, .offsets = true}, Rounding::even),
        type_(type) {}

  [[nodiscard]] Parameters cover(const Range& range) const override {
    const float offset = storeDown(type_, range.min) + 0.0F;
    return {storeUp(type_, stepAcross(offset, range.max, traits().highestCode)), 0, offset};
  }

 private:
  FloatType type_;
};

class AdaptiveCodec final : public Codec {
 public:
  AdaptiveCodec(const Scheme& scheme, const Shape& shape) : Codec(scheme, shape), grouping_(scheme, shape) {}

  [[nodiscard]] Sizes sizes() const override {
    const Index blocks = grouping_.groups();
    const auto type = static_cast<ScaleType>(*scheme().scale);
    return {.data = ceilDiv(shape().size() * kNarrowest, 8),
            .scales = blocks,
            .offsets = blocks,
            .widths = blocks,
            .scaleType = type,
            .parameterBytes = blocks * (2 * bytesOf(type) + 1)};
  }

  [[nodiscard]] std::size_t slabValues() const override { return slabOf(grouping_.period(), kSlabValues); }

  void encode(const Slab& slab, Packed& out) override {
    grouping_.forEachRun(slab.first, slab.values.size(), [&](std::size_t offset, std::size_t length, Index) {
      const auto [width, parameters] = encodeBlock(slab.values.subspan(offset, length));
      out.widths.push_back(width);
      out.scales.push_back(parameters.scale);
      out.offsets.push_back(parameters.offset);
      kernels::active<kernels::Bits>().pack(codes_, width, extend(out.data, bytesFor(length, width)).data());
    });
  }

  void decode(Index first, PackedReader& in, std::span<float> values, std::span<std::int32_t> codes) override {
    firstBlock_ = grouping_.groupAt(first);
    const std::size_t blocks = toSize(grouping_.groupAt(first + values.size()) - firstBlock_);
    const auto keep = [](auto& array, auto items) { array.assign(items.begin(), items.end()); };
    keep(slab_.widths, in.widths(blocks));
    keep(slab_.scales, in.scales(blocks));
    keep(slab_.offsets, in.offsets(blocks));
    checkScales(slab_.scales, firstBlock_, ErrorCode::invalidData);
    checkOffsets(slab_.offsets, firstBlock_, ErrorCode::invalidData);

    const std::uint8_t* bytes = in.data(measure(first, values.size())).data();
    if (first + values.size() == shape().size() && in.unreadData() > 0) {
      fail(ErrorCode::invalidData, {"data holds ", in.unreadData(), " bytes more than the widths account for"});
    }
    grouping_.forEachRun(first, values.size(), [&](std::size_t offset, std::size_t length, Index block) {
      const int width = widthOf(block);
      kernels::active<kernels::Bits>().unpack(bytes, width, false, codes.subspan(offset, length));
      bytes += bytesFor(length, width);
      if (width == kKept) {
        std::memcpy(&values[offset], &codes[offset], length * sizeof(float));
      } else {
        Block(width, *scheme().scale)
            .dequantize(codes.subspan(offset, length), parametersOf(block).runs(), &values[offset]);
      }
    });
  }

  [[nodiscard]] Index levels() const override { return Index{1} << widest_; }
  [[nodiscard]] Index countClipped(const Slab& /*slab*/) const override { return 0; }

  [[nodiscard]] Grid gridAt(Index position) const override {
    const Index block = grouping_.groupAt(position);
    if (widthOf(block) == kKept) return {block, kKept, 1, 0, 0, {}};
    return Block(widthOf(block), *scheme().scale).grid(block, parametersOf(block));
  }

 private:
  static std::size_t bytesFor(std::size_t length, int width) { return toSize(ceilDiv(Index{length} * width, 8)); }
  [[nodiscard]] int widthOf(Index block) const { return slab_.widths[block - firstBlock_]; }
  [[nodiscard]] Parameters parametersOf(Index block) const {
    return {slab_.scales[block - firstBlock_], 0, slab_.offsets[block - firstBlock_]};
  }

  /// Checks a slab's widths, and returns how many bytes its blocks take.
  std::size_t measure(Index first, std::size_t count) {
    Index bytes = 0;
    grouping_.forEachRun(first, count, [&](std::size_t, std::size_t length, Index block) {
      const int width = widthOf(block);
      if ((width < kNarrowest || width > kWidest) && width != kKept)
        fail(ErrorCode::invalidData, {"widths[", block, "] is ", width, ", but must be 2 to 16, or 32"});
      widest_ = std::max(widest_, width);
      bytes += bytesFor(length, width);
    });
    return toSize(bytes);
  }

  /// Leaves the block's codes in codes_.
  std::pair<int, Parameters> encodeBlock(std::span<const float> values) {
    const kernels::Reduce& reduce = kernels::active<kernels::Reduce>();
    const double tolerance = scheme().tolerance;
    Range range;
    reduce.widen(values, SIZE_MAX, &range);
    codes_.resize(values.size());
    decoded_.resize(values.size());
    for (int width = kNarrowest; width <= kWidest; ++width) {
      if (static_cast<double>(range.max) - range.min > 2 * tolerance * ((1 << width) - 1)) continue;
      const Block block(width, *scheme().scale);
      const Parameters parameters = block.cover(range);
      if (std::isinf(parameters.scale) || std::isinf(parameters.offset)) continue;
      block.quantize(values, parameters.runs(), codes_.data());
      block.dequantize(codes_, parameters.runs(), decoded_.data());
      if (reduce.errors(values, decoded_.data()).largest <= tolerance) return {width, parameters};
    }
    std::memcpy(codes_.data(), values.data(), values.size_bytes());
    return {kKept, {}};
  }

  Grouping grouping_;
  int widest_ = kNarrowest;
  Index firstBlock_ = 0;
  Packed slab_;  ///< The parameters of the slab that was decoded last.
  std::vector<std::int32_t> codes_;
  std::vector<float> decoded_;
};

}  // namespace

std::unique_ptr<Codec> makeAdaptiveCodec(const Scheme& scheme, const Shape& shape, const Options& /*options*/) {
  return std::make_unique<AdaptiveCodec>(scheme, shape);
}

}  // namespace quantscope
