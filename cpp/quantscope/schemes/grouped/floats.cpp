// The formats whose codes are floats or entries of a table: casts, minifloats, MX, NVFP4 and NF4.
#include "quantscope/schemes/grouped/floats.hpp"

#include <cstring>

#include "quantscope/kernels/codec/bits.hpp"
#include "quantscope/kernels/codec/convert.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"
#include "quantscope/schemes/formats.hpp"

namespace quantscope {
namespace {

const kernels::Convert& convert() { return kernels::active<kernels::Convert>(); }

/// Codes of a sign and a magnitude. Both zeros count as levels, since both codes occur.
Element::Traits signedMagnitude(int bits, std::int32_t largestCode) {
  return {.bits = bits,
          .levels = 2 * (static_cast<Index>(largestCode) + 1),
          .lowestCode = static_cast<std::int32_t>(largestCode | 1U << (bits - 1)),
          .highestCode = largestCode};
}

class Cast final : public Element {
 public:
  explicit Cast(FloatType type)
      : Element(type == FloatType::f32 ? signedMagnitude(32, 0x7F7FFFFF)
                                       : signedMagnitude(16, type == FloatType::f16 ? 0x7BFF : 0x7F7F)),
        type_(type) {}

  [[nodiscard]] Parameters cover(const Range& /*range*/) const override { return {}; }

  void check(const Shape& shape, const Slab& slab) const override {
    const auto overflows = [&](float x) { return std::isinf(storeNearest(type_, x)); };
    Range range;
    kernels::active<kernels::Reduce>().widen(slab.values, SIZE_MAX, &range);
    if (!overflows(range.peak())) return;
    const auto found = std::ranges::find_if(slab.values, overflows);
    fail(ErrorCode::overflow, {"The value ", *found, " at ", shape.place(slab.first + (found - slab.values.begin())),
                               " is too large for ", type_ == FloatType::f16 ? "fp16 (f16)" : "bf16"});
  }

  void quantize(std::span<const float> values, const kernels::Runs& /*runs*/, std::int32_t* codes) const override {
    if (type_ == FloatType::f32) {
      std::memcpy(codes, values.data(), values.size_bytes());
    } else {
      (type_ == FloatType::f16 ? convert().encodeF16 : convert().encodeBf16)(values, codes);
    }
  }

  void dequantize(std::span<const std::int32_t> codes, const kernels::Runs& /*runs*/, float* values) const override {
    if (type_ == FloatType::f32) {
      std::memcpy(values, codes.data(), codes.size_bytes());
      return;
    }
    halves_.resize(2 * codes.size());
    kernels::active<kernels::Bits>().pack(codes, 16, halves_.data());
    (type_ == FloatType::f16 ? convert().decodeF16 : convert().decodeBf16)(halves_.data(), {values, codes.size()});
  }

 private:
  FloatType type_;
  mutable std::vector<std::uint8_t> halves_;
};

/// A minifloat times a scale. Subclasses say how the scale is chosen.
class ScaledMinifloat : public Element {
 public:
  ScaledMinifloat(const Minifloat& type, std::optional<ScaleType> scales)
      : Element(traitsOf(type, scales)), type_(type) {
    for (int code = 0; code < 1 << type.bits(); ++code) table_[code] = type.decode(code);
  }

  void quantize(std::span<const float> values, const kernels::Runs& runs, std::int32_t* codes) const override {
    convert().encodeMinifloat(values, runs, globalScale, type_, codes);
  }
  void dequantize(std::span<const std::int32_t> codes, const kernels::Runs& runs, float* values) const override {
    convert().lookUp(codes, runs, globalScale, table_.data(), values);
  }

 protected:
  [[nodiscard]] const Minifloat& type() const { return type_; }

 private:
  static Traits traitsOf(const Minifloat& type, std::optional<ScaleType> scales) {
    Traits traits = signedMagnitude(type.bits(), type.largestCode);
    traits.scales = scales;
    traits.globalScale = scales == ScaleType::e4m3;
    traits.coversRange = scales && bytesOf(*scales) > 1;
    return traits;
  }

  Minifloat type_;
  std::array<float, 256> table_{};
};

class PeakScaled final : public ScaledMinifloat {
 public:
  PeakScaled(const Minifloat& type, std::optional<FloatType> scale)
      : ScaledMinifloat(type, scale ? std::optional(static_cast<ScaleType>(*scale)) : std::nullopt), scale_(scale) {}
  [[nodiscard]] Parameters cover(const Range& range) const override {
    return {scale_ ? storeScale(*scale_, stepOf(range.peak(), type().largest())) : 1};
  }

 private:
  std::optional<FloatType> scale_;
};

class Microscaling final : public ScaledMinifloat {
 public:
  explicit Microscaling(const Minifloat& type) : ScaledMinifloat(type, ScaleType::e8m0) {}
  [[nodiscard]] Parameters cover(const Range& range) const override {
    return {range.peak() > 0 ? std::ldexp(1.0F, std::max(std::ilogb(range.peak()) - type().largestExponent(), -127))
                             : 1};
  }
};

/// The global scale lets the block with the tensor's peak take the largest E4M3 scale. As in torchao, a block's scale
/// is rounded to nearest and is never subnormal.
class Nvfp4 final : public ScaledMinifloat {
 public:
  Nvfp4() : ScaledMinifloat(kE2M1, ScaleType::e4m3) {}
  [[nodiscard]] bool needsPriming() const override { return !primed_; }

  void prime(const Range& whole, Scheme& /*inferred*/) override {
    constexpr float kLeast = std::numeric_limits<float>::denorm_min() / kE4M3.smallestNormal();
    globalScale = std::max(stepOf(whole.peak(), kE4M3.largest() * kE2M1.largest()), kLeast);
    primed_ = true;
  }

  [[nodiscard]] Parameters cover(const Range& range) const override {
    if (range.peak() == 0) return {};
    return {kE4M3.decode(kE4M3.encode(std::max(range.peak() / kE2M1.largest() / globalScale, kE4M3.smallestNormal())))};
  }

 private:
  bool primed_ = false;
};

/// The levels are quantiles of a normal distribution, from the QLoRA paper (Dettmers et al., 2023, appendix E).
class Nf4 final : public Element {
 public:
  explicit Nf4(FloatType scale)
      : Element({.bits = 4, .levels = 16, .highestCode = 15, .scales = static_cast<ScaleType>(scale)}), scale_(scale) {
    for (std::size_t i = 0; i < midpoints_.size(); ++i) midpoints_[i] = (kLevels[i] + kLevels[i + 1]) / 2;
  }

  [[nodiscard]] Parameters cover(const Range& range) const override {
    return {storeScale(scale_, stepOf(range.peak(), 1))};
  }
  void quantize(std::span<const float> values, const kernels::Runs& runs, std::int32_t* codes) const override {
    convert().encodeCodebook(values, runs, midpoints_, codes);
  }
  void dequantize(std::span<const std::int32_t> codes, const kernels::Runs& runs, float* values) const override {
    convert().lookUp(codes, runs, 1, kLevels.data(), values);
  }

 private:
  static constexpr std::array kLevels{-1.0F,
                                      -0.6961928009986877F,
                                      -0.5250730514526367F,
                                      -0.39491748809814453F,
                                      -0.28444138169288635F,
                                      -0.18477343022823334F,
                                      -0.09105003625154495F,
                                      0.0F,
                                      0.07958029955625534F,
                                      0.16093020141124725F,
                                      0.24611230194568634F,
                                      0.33791524171829224F,
                                      0.44070982933044434F,
                                      0.5626170039176941F,
                                      0.7229568362236023F,
                                      1.0F};
  FloatType scale_;
  kernels::Midpoints midpoints_{};
};

}  // namespace

std::unique_ptr<Element> castElement(const Scheme& scheme) { return std::make_unique<Cast>(scheme.format->castType); }
std::unique_ptr<Element> minifloatElement(const Scheme& scheme) {
  return std::make_unique<PeakScaled>(*scheme.format->minifloat, scheme.scale);
}
std::unique_ptr<Element> microscalingElement(const Scheme& scheme) {
  return std::make_unique<Microscaling>(*scheme.format->minifloat);
}
std::unique_ptr<Element> nvfp4Element(const Scheme& /*scheme*/) { return std::make_unique<Nvfp4>(); }
std::unique_ptr<Element> nf4Element(const Scheme& scheme) { return std::make_unique<Nf4>(*scheme.scale); }

}  // namespace quantscope
