// intN, uintN and fixedN.
#include "quantscope/schemes/grouped/integer.hpp"

#include "quantscope/kernels/path.hpp"
#include "quantscope/schemes/formats.hpp"

namespace quantscope {
namespace {

Element::Traits codeTraits(int bits, bool isSigned, bool narrow) {
  const std::int32_t highest = (1 << (isSigned ? bits - 1 : bits)) - 1;
  const std::int32_t lowest = isSigned ? -highest - (narrow ? 0 : 1) : 0;
  return {.bits = bits,
          .isSigned = isSigned,
          .levels = static_cast<Index>(highest - lowest) + 1,
          .lowestCode = lowest,
          .highestCode = highest};
}

class Integer final : public UniformElement {
 public:
  explicit Integer(const Scheme& scheme)
      : UniformElement(traitsOf(scheme), scheme.round),
        mode_(scheme.mode),
        codes_(scheme.codes),
        type_(*scheme.scale) {}

  [[nodiscard]] Parameters cover(const Range& given) const override {
    const Range range = given.empty() ? Range{0, 0} : given;
    const auto lowest = static_cast<float>(traits().lowestCode);
    const auto highest = static_cast<float>(traits().highestCode);
    if (mode_ == Mode::sym) {
      const float peak = range.peak();
      return {
          storeScale(type_, codes_ == Codes::full ? stepAcross(-peak, peak, highest - lowest) : stepOf(peak, highest))};
    }
    if (mode_ == Mode::minmax) {
      const float offset = storeOffset(type_, range.min);
      return {storeScale(type_, stepAcross(offset, range.max, highest - lowest)), traits().lowestCode, offset};
    }
    const float min = std::min(range.min, 0.0F);
    const float scale = storeScale(type_, stepAcross(min, std::max(range.max, 0.0F), highest - lowest));
    return {scale, static_cast<std::int32_t>(std::clamp(std::nearbyint(lowest - min / scale), lowest, highest))};
  }

 private:
  static Traits traitsOf(const Scheme& scheme) {
    Traits traits = codeTraits(scheme.format->bits, scheme.format->isSigned,
                               scheme.mode == Mode::sym && scheme.codes == Codes::narrow);
    traits.scales = static_cast<ScaleType>(*scheme.scale);
    traits.zeroPoints = scheme.mode == Mode::affine;
    traits.offsets = scheme.mode == Mode::minmax;
    return traits;
  }

  Mode mode_;
  Codes codes_;
  FloatType type_;
};

class FixedPoint final : public UniformElement {
 public:
  explicit FixedPoint(const Scheme& scheme)
      : UniformElement(traitsOf(scheme), scheme.round), frac_(scheme.frac), rounding_(scheme.round) {}

  [[nodiscard]] Parameters cover(const Range& /*range*/) const override {
    if (!frac_) fail(ErrorCode::invalidData, {"Fixed-point data cannot be decoded without frac in its scheme"});
    return {std::ldexp(1.0F, -*frac_)};
  }

  [[nodiscard]] bool needsPriming() const override { return !frac_; }

  void prime(const Range& whole, Scheme& inferred) override {
    const auto fits = [&](int frac) {
      const auto code = [&](float x) { return roundAs(rounding_, kernels::saturate(std::ldexp(x, frac))); };
      return code(whole.min) >= traits().lowestCode && code(whole.max) <= traits().highestCode;
    };
    int frac = whole.peak() > 0 ? kMostFractionBits : traits().bits - 1;
    while (whole.peak() > 0 && !fits(frac)) --frac;
    inferred.frac = frac_ = frac;
  }

 private:
  static Traits traitsOf(const Scheme& scheme) {
    Traits traits = codeTraits(scheme.format->bits, true, false);
    traits.coversRange = !scheme.frac;
    return traits;
  }

  std::optional<int> frac_;
  Rounding rounding_;
};

}  // namespace

const kernels::Uniform& UniformElement::kernelsFor(const kernels::Runs& runs, std::size_t count) const {
  const std::size_t groups = traits().offsets && count > 0 ? (count - 1) / runs.length + 1 : 0;
  const bool huge = std::any_of(runs.offsets, runs.offsets + groups,
                                [](float offset) { return std::abs(offset) > kernels::Uniform::kLargestSimdOffset; });
  return huge ? kernels::Uniform::scalar : kernels::active<kernels::Uniform>();
}

void UniformElement::quantize(std::span<const float> values, const kernels::Runs& runs, std::int32_t* codes) const {
  kernelsFor(runs, values.size()).quantize(values, runs, {traits().lowestCode, traits().highestCode, rounding_}, codes);
}

void UniformElement::quantizeToBytes(std::span<const float> values, const kernels::Runs& runs,
                                     std::uint8_t* bytes) const {
  kernelsFor(runs, values.size()).quantizeToBytes(values, runs, {traits().lowestCode, traits().highestCode}, bytes);
}

void UniformElement::dequantize(std::span<const std::int32_t> codes, const kernels::Runs& runs, float* values) const {
  kernelsFor(runs, codes.size()).dequantize(codes, runs, values);
}

float stepAcross(float min, float max, float steps) {
  return std::isinf(max - min) ? static_cast<float>((static_cast<double>(max) - min) / steps)
                               : stepOf(max - min, steps);
}

std::unique_ptr<Element> integerElement(const Scheme& scheme) { return std::make_unique<Integer>(scheme); }
std::unique_ptr<Element> fixedPointElement(const Scheme& scheme) { return std::make_unique<FixedPoint>(scheme); }

}  // namespace quantscope
