#pragma once

#include <cstdint>
#include <cstring>
#include <span>

#include "quantscope/numeric/minifloat.hpp"
#include "quantscope/shape.hpp"

// The Decoders of the types whose values are stored one by one. decodeElements has checked the lengths.
namespace quantscope {

using StoredBytes = std::span<const std::uint8_t>;

/// Element `index` of an array that may be unaligned.
template <class T>
T loadElement(StoredBytes bytes, std::size_t index) {
  T element;
  std::memcpy(&element, &bytes[index * sizeof(T)], sizeof(T));
  return element;
}

template <class T>
void decodeNumbers(StoredBytes bytes, Index /*first*/, std::span<float> values) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(loadElement<T>(bytes, i));
}

/// Codes of up to 8 bits. Those narrower than a byte start in its low bits.
void lookUpCodes(StoredBytes bytes, int bits, float (*valueOf)(int code), std::span<float> values);

template <int kBits, float (*kValueOf)(int)>
void decodeCodes(StoredBytes bytes, Index /*first*/, std::span<float> values) {
  lookUpCodes(bytes, kBits, kValueOf, values);
}

template <const Minifloat& kType>
void decodeMinifloats(StoredBytes bytes, Index /*first*/, std::span<float> values) {
  lookUpCodes(bytes, kType.bits(), [](int code) { return kType.decode(code); }, values);
}

void decodeF16(StoredBytes bytes, Index first, std::span<float> values);
void decodeBf16(StoredBytes bytes, Index first, std::span<float> values);
/// A finite value beyond the range of f32 is an error.
void decodeF64(StoredBytes bytes, Index first, std::span<float> values);

/// A power of two, or NaN for 255.
float fromE8M0(int code);

}  // namespace quantscope
