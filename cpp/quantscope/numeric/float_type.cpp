#include "quantscope/numeric/float_type.hpp"

#include "quantscope/numeric/half.hpp"
#include "quantscope/numeric/minifloat.hpp"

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

float scaleAt(ScaleType type, const std::uint8_t* stored, std::size_t place) {
  const int width = bytesOf(type);
  std::uint32_t bits = 0;
  for (int byte = 0; byte < width; ++byte) bits |= std::uint32_t{stored[place * width + byte]} << (8 * byte);
  switch (type) {
    case ScaleType::f16: return fromF16(bits);
    case ScaleType::bf16: return fromBf16(bits);
    case ScaleType::e8m0: return bits == 0 ? 0x1p-127F : std::bit_cast<float>(bits << 23);
    case ScaleType::e4m3: return kE4M3.decode(static_cast<int>(bits));
    default: return std::bit_cast<float>(bits);
  }
}

}  // namespace quantscope
