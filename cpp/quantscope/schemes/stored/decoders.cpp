#include "quantscope/schemes/stored/decoders.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "quantscope/error.hpp"
#include "quantscope/kernels/codec/convert.hpp"
#include "quantscope/kernels/path.hpp"

namespace quantscope {

void lookUpCodes(StoredBytes bytes, int bits, float (*valueOf)(int), std::span<float> values) {
  std::array<float, 256> table{};
  for (int code = 0; code < 1 << bits; ++code) table[code] = valueOf(code);
  if (bits == 8) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = table[bytes[i]];
    return;
  }
  unsigned window = 0;
  int held = 0;
  auto next = bytes.begin();
  for (float& value : values) {
    if (held < bits) {
      window |= unsigned{*next++} << held;
      held += 8;
    }
    value = table[window & ((1U << bits) - 1)];
    window >>= bits;
    held -= bits;
  }
}

void decodeF16(StoredBytes bytes, Index /*first*/, std::span<float> values) {
  kernels::active<kernels::Convert>().decodeF16(bytes.data(), values);
}

void decodeBf16(StoredBytes bytes, Index /*first*/, std::span<float> values) {
  kernels::active<kernels::Convert>().decodeBf16(bytes.data(), values);
}

void decodeF64(StoredBytes bytes, Index first, std::span<float> values) {
  constexpr double kRoundsToInfinity = 0x1.ffffffp127;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto value = loadElement<double>(bytes, i);
    if (std::abs(value) >= kRoundsToInfinity && std::isfinite(value)) {
      fail(ErrorCode::overflow, {"The value at index ", first + i, " is ", value, ", which is too large for f32"});
    }
    values[i] = static_cast<float>(value);
  }
}

float fromE8M0(int code) {
  if (code == 255) return std::numeric_limits<float>::quiet_NaN();
  return code == 0 ? 0x1p-127F : std::bit_cast<float>(static_cast<std::uint32_t>(code) << 23);
}

}  // namespace quantscope
