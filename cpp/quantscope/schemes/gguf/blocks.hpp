#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

// The byte layout of each GGUF block format. `d` and `m` or `dmin` hold f16 bits. A block in a byte array may be
// unaligned, so copy it out with memcpy.
namespace quantscope::gguf {

static_assert(std::endian::native == std::endian::little);

template <std::size_t N>
using Bytes = std::array<std::uint8_t, N>;

inline constexpr std::size_t kBlockValues = 32;
inline constexpr std::size_t kSuperBlockValues = 256;  ///< Of the K formats and iq4_xs.

/// value = d × code.
struct BlockQ80 {
  std::uint16_t d;
  std::array<std::int8_t, 32> codes;
};

/// value = d × (code − 8). Byte i holds code i in its low nibble and code i + 16 in its high one.
struct BlockQ40 {
  std::uint16_t d;
  Bytes<16> nibbles;
};

/// value = d × code + m, with the nibbles of q4_0.
struct BlockQ41 {
  std::uint16_t d;
  std::uint16_t m;
  Bytes<16> nibbles;
};

/// value = d × (code − 16), with the nibbles of q4_0. Bit i of `high` is the fifth bit of code i.
struct BlockQ50 {
  std::uint16_t d;
  Bytes<4> high;
  Bytes<16> nibbles;
};

/// value = d × code + m, with the bits of q5_0.
struct BlockQ51 {
  std::uint16_t d;
  std::uint16_t m;
  Bytes<4> high;
  Bytes<16> nibbles;
};

/// 16 groups of 16: value = d × scale × code − dmin × min. A group's byte holds its scale low and its min high.
/// Each run of 32 bytes in `pairs` holds 128 codes: bits 2j and 2j + 1 of byte i are code 32j + i.
struct BlockQ2K {
  Bytes<16> scales;
  Bytes<64> pairs;
  std::uint16_t d;
  std::uint16_t dmin;
};

/// 16 groups of 16: value = d × (scale − 32) × (code − 4), with the pairs of q2_k. Bit j of high[i] is the third bit of
/// code 32j + i. Nibble j of scales[i] is the low part of scale 8j + i; pair j of scales[8 + i] tops scale 4j + i.
struct BlockQ3K {
  Bytes<32> high;
  Bytes<64> pairs;
  Bytes<12> scales;
  std::uint16_t d;
};

/// 8 groups of 32: value = d × scale × code − dmin × min; see scaleAndMin. Each run of 32 bytes in `nibbles` holds one
/// group in its low nibbles and the next in its high ones.
struct BlockQ4K {
  std::uint16_t d;
  std::uint16_t dmin;
  Bytes<12> scales;
  Bytes<128> nibbles;
};

/// As q4_k. Bit j of high[i] is the fifth bit of code 32j + i.
struct BlockQ5K {
  std::uint16_t d;
  std::uint16_t dmin;
  Bytes<12> scales;
  Bytes<32> high;
  Bytes<128> nibbles;
};

/// 16 groups of 16: value = d × scale × (code − 32). In each half of the block, nibble j of byte i is the low part of
/// code 64j + i, and pair j of byte i is the top of code 32j + i.
struct BlockQ6K {
  Bytes<128> nibbles;
  Bytes<64> pairs;
  std::array<std::int8_t, 16> scales;
  std::uint16_t d;
};

/// value = d × kIq4Levels[code], with the nibbles of q4_0.
struct BlockIq4Nl {
  std::uint16_t d;
  Bytes<16> nibbles;
};

/// 8 groups of 32, each with the nibbles of q4_0: value = d × (scale − 32) × kIq4Levels[code]. Scale i is nibble i of
/// `scaleNibbles` under pair i of `scalePairs`.
struct BlockIq4Xs {
  std::uint16_t d;
  Bytes<2> scalePairs;
  Bytes<4> scaleNibbles;
  Bytes<128> nibbles;
};

static_assert(sizeof(BlockQ80) == 34 && sizeof(BlockQ40) == 18 && sizeof(BlockQ41) == 20 && sizeof(BlockQ50) == 22);
static_assert(sizeof(BlockQ51) == 24 && sizeof(BlockQ2K) == 84 && sizeof(BlockQ3K) == 110 && sizeof(BlockQ4K) == 144);
static_assert(sizeof(BlockQ5K) == 176 && sizeof(BlockQ6K) == 210 && sizeof(BlockIq4Nl) == 18);
static_assert(sizeof(BlockIq4Xs) == 136);

inline constexpr std::array<std::int8_t, 16> kIq4Levels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                                           1,    13,   25,  38,  53,  69,  89,  113};

struct ScaleAndMin {
  int scale;
  int min;
};

/// The two 6-bit numbers of a group in q4_k or q5_k. Bytes 0–3 hold the first four scales and bytes 4–7 their mins.
/// The last four groups have a byte each for their low nibbles, and take the two bits that the first four leave free.
constexpr ScaleAndMin scaleAndMin(const Bytes<12>& bytes, std::size_t group) {
  const int scaleByte = bytes[group % 4];
  const int minByte = bytes[4 + group % 4];
  if (group < 4) return {scaleByte % 64, minByte % 64};
  const int nibbles = bytes[4 + group];
  return {nibbles % 16 + scaleByte / 64 * 16, nibbles / 16 + minByte / 64 * 16};
}

}  // namespace quantscope::gguf
