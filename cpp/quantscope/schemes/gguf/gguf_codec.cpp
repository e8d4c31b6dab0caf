#include "quantscope/schemes/gguf/gguf_codec.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "quantscope/error.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/numeric/half.hpp"
#include "quantscope/schemes/formats.hpp"
#include "quantscope/schemes/gguf/plain.hpp"
#include "quantscope/schemes/gguf/search.hpp"

namespace quantscope::gguf {
namespace {

using kernels::Grids;
using kernels::kBatchValues;

static_assert(kSlabValues % kBatchValues == 0);

const kernels::GroupKernels& loops() { return kernels::active<kernels::GroupKernels>(); }

bool finiteF16(std::uint16_t bits) { return (bits & 0x7C00U) != 0x7C00U; }

/// Importance as the kernels need it. Only ratios within a block matter, so each block's greatest weight becomes 1, and
/// a floor keeps the unweighted columns from being ignored. The start is repeated, as a batch may span rows.
std::vector<float> blockWeights(const std::vector<float>& importance, std::size_t blockValues) {
  std::vector<float> weights(importance.size() + kBatchValues);
  for (std::size_t first = 0; first < weights.size(); first += blockValues) {
    const float* block = &importance[first % importance.size()];
    const float most = *std::max_element(block, block + blockValues);
    for (std::size_t i = 0; i < blockValues; ++i) {
      weights[first + i] = most > 0 ? std::max(block[i] / most, 0x1p-24F) : 1;
    }
  }
  return weights;
}

class GgufCodec final : public Codec {
 public:
  GgufCodec(const Scheme& scheme, const Shape& shape, const Options& options)
      : Codec(scheme, shape), layout_(*scheme.format->blocks) {
    const bool thorough = scheme.fit.method == Fit::Method::mse;
    const bool weighted = !options.importance.empty();
    if (weighted) weights_ = blockWeights(options.importance, layout_.blockValues());
    if (thorough || weighted || scheme.format->searches) {
      Effort effort = thorough ? layout_.thorough : layout_.quick;
      if (thorough && options.exhaustive && layout_.hasOffsets() && !layout_.superBlocks()) effort.starts *= 4;
      search_.emplace(layout_, effort);
    }
    batch_.levels = layout_.levels();
    batch_.weights.fill(1);
    batch_.totalWeight.fill(layout_.groupValues);
  }

  [[nodiscard]] Sizes sizes() const override { return {.data = bytesFor(shape().size())}; }

  void encode(const Slab& slab, Packed& out) override {
    std::uint8_t* data = extend(out.data, bytesFor(slab.values.size())).data();
    for (std::size_t first = 0; first < slab.values.size(); first += kBatchValues) {
      const std::size_t count = std::min(kBatchValues, slab.values.size() - first);
      encodeBatch(slab.first + first, batchAt(slab, first));
      layout_.pack(fields_, count / layout_.blockValues(), data + bytesFor(first));
    }
  }

  void decode(Index first, PackedReader& in, std::span<float> values, std::span<std::int32_t> codes) override {
    const std::uint8_t* data = in.data(bytesFor(values.size())).data();
    decodedFirst_ = first;
    for (std::size_t start = 0; start < values.size(); start += kBatchValues) {
      const std::size_t count = std::min(kBatchValues, values.size() - start);
      const std::size_t blocks = count / layout_.blockValues();
      layout_.unpack(data + bytesFor(start), blocks, fields_);
      for (std::size_t block = 0; block < blocks; ++block) {
        if (finiteF16(fields_.d[block]) && finiteF16(fields_.m[block])) continue;
        fail(ErrorCode::invalidData,
             {place(first + start + block * kBlockValues), " has a scale or an offset that is not finite"});
      }
      const Grids& grids = decoded_[start / kBatchValues] = layout_.gridsOf(fields_);
      if (count == kBatchValues) {
        loops().expand(batch_.levels, fields_.codes.data(), grids, &values[start], &codes[start]);
      } else {
        std::array<std::int32_t, kBatchValues> spareCodes;
        loops().expand(batch_.levels, fields_.codes.data(), grids, spareValues_.data(), spareCodes.data());
        std::copy_n(spareValues_.data(), count, &values[start]);
        std::copy_n(spareCodes.data(), count, &codes[start]);
      }
    }
  }

  [[nodiscard]] Index levels() const override {
    return layout_.codebook ? kIq4Levels.size() : layout_.highest - layout_.lowest + 1;
  }

  /// A block stores no range, and rounding its scale moves the outermost levels a little. So a value counts as clipped
  /// when it is more than half a step beyond them, where one more level would have been nearer.
  [[nodiscard]] Index countClipped(const Slab& slab) const override {
    const int last = static_cast<int>(levels()) - 1;
    const float below = level(0) - (level(1) - level(0)) / 2;
    const float above = level(last) + (level(last) - level(last - 1)) / 2;
    Index clipped = 0;
    for (std::size_t i = 0; i < slab.values.size(); i += layout_.groupValues) {
      const auto [scale, offset] = decodedGrid(i);
      const float a = below * scale + offset;
      const float b = above * scale + offset;
      clipped += loops().countOutside(&slab.values[i], layout_.groupValues, std::min(a, b), std::max(a, b));
    }
    return clipped;
  }

  [[nodiscard]] Grid gridAt(Index position) const override {
    const auto [scale, offset] = decodedGrid(position - decodedFirst_);
    Grid grid{position / layout_.groupValues, layout_.bits(), scale, offset + 0, layout_.zeroPoint, {}};
    const int count = scale == 0 ? 1 : static_cast<int>(levels());
    grid.levels.resize(count);
    for (int i = 0; i < count; ++i) grid.levels[scale < 0 ? count - 1 - i : i] = level(i) * scale + grid.offset;
    return grid;
  }

  [[nodiscard]] std::vector<float> unitLevels() const override {
    std::vector<float> all(toSize(levels()));
    for (std::size_t rank = 0; rank < all.size(); ++rank) all[rank] = level(static_cast<int>(rank));
    return all;
  }

  void spreadGrids(Index /*first*/, std::span<float> scales, float* offsets) const override {
    for (std::size_t i = 0; i < scales.size(); i += layout_.groupValues) {
      const auto [scale, offset] = decodedGrid(i);
      std::fill_n(&scales[i], layout_.groupValues, scale);
      std::fill_n(offsets + i, layout_.groupValues, offset);
    }
  }

  void roundAgain(const Slab& slab, std::span<std::uint8_t> data) override {
    for (std::size_t first = 0; first < slab.values.size(); first += kBatchValues) {
      const std::size_t blocks = std::min(kBatchValues, slab.values.size() - first) / layout_.blockValues();
      layout_.unpack(&data[bytesFor(first)], blocks, fields_);
      loops().round(batch_.levels, batchAt(slab, first), decoded_[first / kBatchValues], fields_.codes.data());
      layout_.pack(fields_, blocks, &data[bytesFor(first)]);
    }
  }

 private:
  /// A whole batch of values, padded with zeros if the slab ends sooner.
  const float* batchAt(const Slab& slab, std::size_t first) {
    if (first + kBatchValues <= slab.values.size()) return &slab.values[first];
    spareValues_.fill(0);
    std::ranges::copy(slab.values.subspan(first), spareValues_.data());
    return spareValues_.data();
  }

  [[nodiscard]] Index bytesFor(Index values) const { return values / layout_.blockValues() * layout_.blockBytes; }

  /// The level of that rank, from the lowest.
  [[nodiscard]] float level(int rank) const { return layout_.codebook ? kIq4Levels[rank] : layout_.lowest + rank; }

  [[nodiscard]] std::array<float, 2> decodedGrid(std::size_t inSlab) const {
    const Grids& grids = decoded_[inSlab / kBatchValues];
    const std::size_t group = inSlab % kBatchValues / layout_.groupValues;
    return {grids.scale[group], grids.offset[group]};
  }

  [[nodiscard]] std::string place(Index position) const {
    const Index columns = shape().columns();
    return text({"The ", scheme().format->name, " block at index ", position, " (row ", position / columns, ", column ",
                 position % columns, ")"});
  }

  /// A super-block's offsets share the sign of its dmin. They are negative unless every value is positive.
  void limitOffsets() {
    constexpr float kUnlimited = 0x1p30F;
    bool positive = true;
    for (std::size_t group = 0; group < batch_.levels.groups(); ++group) {
      positive = positive && batch_.min[group] > 0 && batch_.min[group] <= kF16Max * layout_.highestMultiplier;
    }
    batch_.lowestOffset = layout_.superBlocks() && positive ? 0 : -kUnlimited;
    batch_.highestOffset = layout_.superBlocks() && !positive ? 0 : kUnlimited;
  }

  void requireStorable(Index position, const Grids& plain) const {
    constexpr float kRoundsToInfinity = 65520;
    const float limit = kRoundsToInfinity * std::max<int>({1, -layout_.lowestMultiplier, layout_.highestMultiplier});
    for (std::size_t group = 0; group < batch_.levels.groups(); ++group) {
      if (std::abs(plain.scale[group]) < limit && std::abs(plain.offset[group]) < limit) continue;
      fail(ErrorCode::overflow, {place(position + group / layout_.blockGroups() * kBlockValues), " holds ",
                                 batch_.peak[group], ", which needs a scale or an offset too large for f16"});
    }
  }

  void encodeBatch(Index position, const float* values) {
    loops().loadValues(values, batch_);
    if (layout_.hasOffsets()) limitOffsets();
    const Grids plain = plainGrids(layout_, batch_);
    requireStorable(position, plain);
    if (!search_) return encodePlain(layout_, values, plain, fields_);
    if (!weights_.empty()) loops().loadWeights(&weights_[position % shape().columns()], batch_);
    search_->encode(batch_, values, plain, fields_);
  }

  const Layout& layout_;
  std::optional<Search> search_;
  std::vector<float> weights_;
  kernels::Batch batch_;
  Fields fields_;
  std::array<float, kBatchValues> spareValues_{};  ///< Stands in for a tensor's last batch, where that is short.
  std::array<Grids, kSlabValues / kBatchValues> decoded_;
  Index decodedFirst_ = 0;
};

}  // namespace
}  // namespace quantscope::gguf

namespace quantscope {

std::unique_ptr<Codec> makeGgufCodec(const Scheme& scheme, const Shape& shape, const Options& options) {
  return std::make_unique<gguf::GgufCodec>(scheme, shape, options);
}

}  // namespace quantscope
