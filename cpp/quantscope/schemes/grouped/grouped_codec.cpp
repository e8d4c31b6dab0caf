#include "quantscope/schemes/grouped/grouped_codec.hpp"

#include <numeric>

#include "quantscope/kernels/codec/bits.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"
#include "quantscope/schemes/grouped/group_table.hpp"
#include "quantscope/schemes/grouped/range_finder.hpp"
#include "quantscope/schemes/grouped/tiling.hpp"

namespace quantscope {
namespace {

/// Every slab starts on a byte and on a tile. Where it can also hold whole groups, one pass encodes the tensor. Where
/// it cannot, groups are "spanning": their ranges are surveyed first, and all parameters go with the first slab.
class GroupedCodec final : public Codec {
 public:
  GroupedCodec(std::unique_ptr<Element> element, const Scheme& scheme, const Shape& shape, const Options& options)
      : Codec(scheme, shape),
        element_(std::move(element)),
        grouping_(scheme, shape),
        table_(*element_, scheme, grouping_.groups(), options),
        finder_(grouping_, shape, scheme.fit, *element_, options.importance),
        findsRanges_(traits().scales && !table_.fixed()) {
    if (scheme.tile) tiling_.emplace(*scheme.tile, shape);
    const Patch tile = scheme.tile.value_or(Patch{});
    const Index storage =
        commonPeriod(periodOf(tile, shape) * (8 / std::gcd(8, tile.rows * tile.columns * traits().bits)), 1, shape);
    const Index period = commonPeriod(storage, grouping_.period(), shape);
    // Whichever takes less memory: a slab of whole groups, or the parameters of them all.
    spanning_ = period > std::max<Index>(4 * kSlabValues, grouping_.groups());
    const bool sortsByGroup = spanning_ && findsRanges_ && scheme.fit.method != Fit::Method::peak;
    slabValues_ = slabOf(spanning_ ? storage : period, sortsByGroup ? 16 * kSlabValues : kSlabValues);
    surveysRanges_ = spanning_ && findsRanges_;
  }

  [[nodiscard]] Sizes sizes() const override {
    const Index groups = grouping_.groups();
    const Index stored = storedCount(0, shape().size());
    Sizes sizes{.data = ceilDiv(stored * traits().bits, 8),
                .scales = traits().scales ? groups : 0,
                .zeroPoints = traits().zeroPoints ? groups : 0,
                .offsets = traits().offsets ? groups : 0,
                .globalScale = traits().globalScale,
                .scaleType = traits().scales.value_or(ScaleType::f32),
                .padding = stored - shape().size()};
    sizes.parameterBytes = (sizes.scales + sizes.offsets) * bytesOf(sizes.scaleType) +
                           ceilDiv(sizes.zeroPoints * traits().bits, 8) + (sizes.globalScale ? 4 : 0);
    return sizes;
  }

  [[nodiscard]] std::size_t slabValues() const override { return slabValues_; }
  [[nodiscard]] bool surveying() const override { return element_->needsPriming() || surveysRanges_; }

  void survey(const Slab& slab) override {
    if (element_->needsPriming()) {
      kernels::active<kernels::Reduce>().widen(slab.values, SIZE_MAX, &whole_);
    } else {
      if (!opened_) {
        openGroups(0, 0);
        finder_.start(0, table_.ranges());
      }
      finder_.observe(slab);
    }
  }

  void endSurvey() override {
    if (element_->needsPriming()) {
      element_->prime(whole_, inferredScheme());
    } else {
      finder_.endPass();
      surveysRanges_ = finder_.searching();
    }
  }

  void encode(const Slab& slab, Packed& out) override {
    const std::size_t count = slab.values.size();
    element_->check(shape(), slab);
    if (slab.first == 0 && traits().globalScale) out.globalScale = element_->globalScale;
    if (openGroups(slab.first, count)) {
      if (!spanning_ && findsRanges_) findRanges(slab);
      table_.derive();
      table_.write(out);
    }
    roundAgain(slab, extend(out.data, bytesFor(toSize(storedCount(slab.first, count)))));
  }

  void roundAgain(const Slab& slab, std::span<std::uint8_t> bytes) override {
    const std::size_t count = slab.values.size();
    if (!tiling_ && element_->writesBytes()) {
      grouping_.forEachStretch(slab.first, count, [&](const Stretch& stretch) {
        element_->quantizeToBytes(slab.values.subspan(stretch.offset, stretch.length), table_.runs(stretch),
                                  &bytes[stretch.offset]);
      });
      return;
    }
    quantize(slab, codes_);
    if (tiling_) {
      zeros_.resize(count);
      quantize({slab.first, zeros_}, zeroCodes_);
      stored_.resize(toSize(storedCount(slab.first, count)));
      tiling_->arrange(slab.first, codes_, zeroCodes_, stored_);
    }
    const std::span<const std::int32_t> stored = tiling_ ? stored_ : codes_;
    kernels::active<kernels::Bits>().pack(stored, traits().bits, bytes.data());
  }

  void decode(Index first, PackedReader& in, std::span<float> values, std::span<std::int32_t> codes) override {
    if (first == 0 && traits().globalScale) {
      element_->globalScale = in.globalScale();
      if (!(element_->globalScale > 0 && std::isfinite(element_->globalScale))) {
        fail(ErrorCode::invalidData, {"globalScale must be finite and above 0, but it is ", element_->globalScale});
      }
    }
    if (openGroups(first, values.size())) table_.read(in);
    if (tiling_) stored_.resize(toSize(storedCount(first, values.size())));
    const std::span<std::int32_t> stored = tiling_ ? stored_ : codes;
    kernels::active<kernels::Bits>().unpack(in.data(bytesFor(stored.size())).data(), traits().bits, traits().isSigned,
                                            stored);
    if (tiling_) tiling_->gather(first, stored, codes);
    grouping_.forEachStretch(first, values.size(), [&](const Stretch& stretch) {
      element_->dequantize(codes.subspan(stretch.offset, stretch.length), table_.runs(stretch),
                           &values[stretch.offset]);
    });
  }

  [[nodiscard]] Index levels() const override { return traits().levels; }

  [[nodiscard]] Index countClipped(const Slab& slab) const override {
    if (traits().coversRange && !table_.fixed() && scheme().fit.method == Fit::Method::peak) return 0;
    Index clipped = 0;
    grouping_.forEachStretch(slab.first, slab.values.size(), [&](const Stretch& stretch) {
      clipped +=
          kernels::active<kernels::Reduce>().countOutside(slab.values.subspan(stretch.offset, stretch.length),
                                                          stretch.run, &table_.bounds()[table_.slot(stretch.group)]);
    });
    return clipped;
  }

  [[nodiscard]] Grid gridAt(Index position) const override {
    const Index group = grouping_.groupAt(position);
    return element_->grid(group, table_.at(table_.slot(group)));
  }

  [[nodiscard]] std::vector<float> unitLevels() const override { return element_->grid(0, {}).levels; }

  void spreadGrids(Index first, std::span<float> scales, float* offsets) const override {
    grouping_.forEachRun(first, scales.size(), [&](std::size_t at, std::size_t length, Index group) {
      const auto [scale, zeroPoint, offset] = table_.at(table_.slot(group));
      std::fill_n(&scales[at], length, scale);
      std::fill_n(offsets + at, length, offset - scale * static_cast<float>(zeroPoint));
    });
  }

 private:
  [[nodiscard]] const Element::Traits& traits() const { return element_->traits(); }
  [[nodiscard]] std::size_t bytesFor(std::size_t codes) const {
    return toSize(ceilDiv(Index{codes} * traits().bits, 8));
  }

  [[nodiscard]] Index storedCount(Index first, Index count) const {
    return tiling_ ? tiling_->storedBefore(first + count) - tiling_->storedBefore(first) : count;
  }

  [[nodiscard]] Index firstGroup(Index first) const { return first == 0 ? 0 : grouping_.groupAt(first); }

  /// Whether parameters go with this slab. Decoding the slab that was just encoded keeps its groups' ranges.
  bool openGroups(Index first, std::size_t count) {
    if (spanning_ && first > 0) return false;
    if (opened_ != first) table_.open(firstGroup(first), grouping_.groupAt(spanning_ ? shape().size() : first + count));
    opened_ = first;
    return true;
  }

  void findRanges(const Slab& slab) {
    for (finder_.start(firstGroup(slab.first), table_.ranges()); finder_.searching(); finder_.endPass())
      finder_.observe(slab);
  }

  void quantize(const Slab& slab, std::vector<std::int32_t>& codes) const {
    codes.resize(slab.values.size());
    grouping_.forEachStretch(slab.first, slab.values.size(), [&](const Stretch& stretch) {
      element_->quantize(slab.values.subspan(stretch.offset, stretch.length), table_.runs(stretch),
                         &codes[stretch.offset]);
    });
  }

  std::unique_ptr<Element> element_;
  Grouping grouping_;
  GroupTable table_;
  RangeFinder finder_;
  bool findsRanges_;
  std::optional<Tiling> tiling_;
  bool spanning_ = false;
  bool surveysRanges_ = false;
  std::size_t slabValues_ = 0;
  std::optional<Index> opened_;
  Range whole_;
  std::vector<std::int32_t> codes_;
  std::vector<float> zeros_;
  std::vector<std::int32_t> zeroCodes_;
  std::vector<std::int32_t> stored_;
};

}  // namespace

std::unique_ptr<Codec> makeGroupedCodec(std::unique_ptr<Element> element, const Scheme& scheme, const Shape& shape,
                                        const Options& options) {
  return std::make_unique<GroupedCodec>(std::move(element), scheme, shape, options);
}

}  // namespace quantscope
