#include "quantscope/schemes/scale_bytes.hpp"

#include <array>

#include "quantscope/error.hpp"
#include "quantscope/numeric/half.hpp"
#include "quantscope/numeric/minifloat.hpp"

namespace quantscope {
namespace {

std::uint32_t narrow(float scale, ScaleType type) {
  switch (type) {
    case ScaleType::f16: return toF16(scale);
    case ScaleType::bf16: return toBf16(scale);
    case ScaleType::e8m0: return (std::bit_cast<std::uint32_t>(scale) >> 23) & 0xFFU;
    case ScaleType::e4m3: return std::isnan(scale) ? 0 : kE4M3.encode(scale);
    default: return std::bit_cast<std::uint32_t>(scale);
  }
}

float widen(std::uint32_t bits, ScaleType type) {
  switch (type) {
    case ScaleType::f16: return fromF16(bits);
    case ScaleType::bf16: return fromBf16(bits);
    case ScaleType::e8m0: return bits == 0 ? 0x1p-127F : std::bit_cast<float>(bits << 23);
    case ScaleType::e4m3: return kE4M3.decode(static_cast<int>(bits));
    default: return std::bit_cast<float>(bits);
  }
}

}  // namespace

const char* nameOf(ScaleType type) { return std::array{"f32", "f16", "bf16", "e8m0", "e4m3"}[static_cast<int>(type)]; }

std::vector<std::uint8_t> narrowScales(std::span<const float> scales, ScaleType type) {
  const int width = bytesOf(type);
  std::vector<std::uint8_t> bytes(scales.size() * width);
  for (std::size_t i = 0; i < scales.size(); ++i) {
    const std::uint32_t bits = narrow(scales[i], type);
    if (widen(bits, type) != scales[i])
      fail(ErrorCode::invalidData,
           {"The scheme stores scales and offsets as ", nameOf(type), ", which cannot hold ", scales[i]});
    for (int byte = 0; byte < width; ++byte) bytes[i * width + byte] = static_cast<std::uint8_t>(bits >> (8 * byte));
  }
  return bytes;
}

std::vector<float> widenScales(std::span<const std::uint8_t> bytes, ScaleType type) {
  const int width = bytesOf(type);
  std::vector<float> scales(bytes.size() / width);
  for (std::size_t i = 0; i < scales.size(); ++i) {
    std::uint32_t bits = 0;
    for (int byte = 0; byte < width; ++byte) bits |= std::uint32_t{bytes[i * width + byte]} << (8 * byte);
    scales[i] = widen(bits, type);
  }
  return scales;
}

}  // namespace quantscope
