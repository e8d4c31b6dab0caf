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

}  // namespace

const char* nameOf(ScaleType type) { return std::array{"f32", "f16", "bf16", "e8m0", "e4m3"}[static_cast<int>(type)]; }

std::vector<std::uint8_t> narrowScales(std::span<const float> scales, ScaleType type) {
  const int width = bytesOf(type);
  std::vector<std::uint8_t> bytes(scales.size() * width);
  for (std::size_t i = 0; i < scales.size(); ++i) {
    const std::uint32_t bits = narrow(scales[i], type);
    for (int byte = 0; byte < width; ++byte) bytes[i * width + byte] = static_cast<std::uint8_t>(bits >> (8 * byte));
    if (scaleAt(type, bytes.data(), i) != scales[i])
      fail(ErrorCode::invalidData,
           {"The scheme stores scales and offsets as ", nameOf(type), ", which cannot hold ", scales[i]});
  }
  return bytes;
}

std::vector<float> widenScales(std::span<const std::uint8_t> bytes, ScaleType type) {
  std::vector<float> scales(bytes.size() / bytesOf(type));
  for (std::size_t i = 0; i < scales.size(); ++i) scales[i] = scaleAt(type, bytes.data(), i);
  return scales;
}

}  // namespace quantscope
