#include "quantscope/numeric/float_type.hpp"

#include "quantscope/numeric/half.hpp"

namespace quantscope {
namespace {

std::uint16_t narrow(FloatType type, float x) { return type == FloatType::f16 ? toF16(x) : toBf16(x); }
float widen(FloatType type, std::uint16_t bits) { return type == FloatType::f16 ? fromF16(bits) : fromBf16(bits); }

}  // namespace

std::string_view nameOf(FloatType type) {
  return type == FloatType::f32 ? "f32" : type == FloatType::f16 ? "f16" : "bf16";
}

float storeNearest(FloatType type, float x) { return type == FloatType::f32 ? x : widen(type, narrow(type, x)); }

float storeUp(FloatType type, float x) {
  if (type == FloatType::f32) return x;
  const std::uint16_t bits = narrow(type, x);
  if (widen(type, bits) >= x) return widen(type, bits);
  return widen(type, static_cast<std::uint16_t>(x > 0 ? bits + 1 : bits - 1));
}

}  // namespace quantscope
