#pragma once

#include "quantscope/kernels/codec/uniform.hpp"
#include "quantscope/schemes/grouped/element.hpp"

namespace quantscope {

/// Evenly spaced levels: what the integer, fixed-point and adaptive formats share.
class UniformElement : public Element {
 public:
  UniformElement(const Traits& traits, Rounding rounding) : Element(traits), rounding_(rounding) {}
  void quantize(std::span<const float> values, const kernels::Runs& runs, std::int32_t* codes) const override;
  [[nodiscard]] bool writesBytes() const override { return traits().bits == 8 && rounding_ == Rounding::even; }
  void quantizeToBytes(std::span<const float> values, const kernels::Runs& runs, std::uint8_t* bytes) const override;
  void dequantize(std::span<const std::int32_t> codes, const kernels::Runs& runs, float* values) const override;

 private:
  [[nodiscard]] const kernels::Uniform& kernelsFor(const kernels::Runs& runs, std::size_t count) const;

  Rounding rounding_;
};

/// (max − min) / steps in f32, or in f64 where the span overflows.
float stepAcross(float min, float max, float steps);

std::unique_ptr<Element> integerElement(const Scheme& scheme);
std::unique_ptr<Element> fixedPointElement(const Scheme& scheme);

}  // namespace quantscope
