// The types with a code for each value. Each comment lists a block's fields in order.
#include <array>

#include "quantscope/schemes/stored/ggml/blocks.hpp"

namespace quantscope::ggml {
namespace {

void scaleBytes(StoredBytes codes, float scale, std::span<float> values) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = scale * static_cast<std::int8_t>(codes[i]);
}

/// Codes 0 to 3 stand for −1 to 2.
[[gnu::always_inline]] inline float fromTwoBits(unsigned code) { return static_cast<float>(code) - 1; }

/// Each byte is a fraction of 256, whose digits in base 3 are codes. All the first digits come first, and so on.
void scaleTrits(StoredBytes bytes, float scale, std::span<float> values) {
  for (std::size_t byte = 0; byte < bytes.size(); ++byte) {
    unsigned fraction = bytes[byte];
    for (std::size_t i = byte; i < values.size(); i += bytes.size()) {
      fraction = fraction % 256 * 3;
      values[i] = scale * fromTwoBits(fraction / 256);
    }
  }
}

/// Twice each E2M1 value, since half of MXFP4's largest scale is a float and the whole is not. llama.cpp has no −0.
constexpr auto kDoubledE2M1 = [] {
  std::array<float, 16> table{};
  for (int code = 0; code < 16; ++code) table[code] = (2 * kE2M1.decode(code)) + 0.0F;
  return table;
}();

/// The first half of the values are in the bytes' low halves, and the others in the high.
void scaleE2M1(StoredBytes bytes, float halfScale, std::span<float> values) {
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    values[i] = halfScale * kDoubledE2M1[bytes[i] % 16];
    values[bytes.size() + i] = halfScale * kDoubledE2M1[bytes[i] / 16];
  }
}

}  // namespace

/// An f16 scale; a bit for each value, set if it is the scale and clear if it is the opposite.
void decodeQ10(StoredBytes block, std::span<float> values) {
  const float scale = f16At(block, 0);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = fieldAt(block, 2, 1, i) != 0 ? scale : -scale;
}

/// An f16 scale; two bits for each value.
void decodeQ20(StoredBytes block, std::span<float> values) {
  const float scale = f16At(block, 0);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = scale * fromTwoBits(fieldAt(block, 2, 2, i));
}

/// An f16 scale; an f16 sum, which only products use; an int8 for each value.
void decodeQ81(StoredBytes block, std::span<float> values) { scaleBytes(block.subspan(4), f16At(block, 0), values); }

/// An f32 scale; an int8 for each value; 16 sums, which only products use.
void decodeQ8K(StoredBytes block, std::span<float> values) {
  scaleBytes(block.subspan(4), loadElement<float>(block, 0), values);
}

/// 32 bytes and then 16 of five codes each; 4 bytes of four codes each; an f16 scale.
void decodeTq10(StoredBytes block, std::span<float> values) {
  const float scale = f16At(block, 52);
  scaleTrits(block.first(32), scale, values.first(160));
  scaleTrits(block.subspan(32, 16), scale, values.subspan(160, 80));
  scaleTrits(block.subspan(48, 4), scale, values.subspan(240));
}

/// Two runs of 32 bytes, in which a byte has the 2-bit codes of values that are 32 apart; an f16 scale.
void decodeTq20(StoredBytes block, std::span<float> values) {
  const float scale = f16At(block, 64);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = scale * fromTwoBits(fieldAt(block, (i / 128 * 32) + (i % 32), 2, i / 32 % 4));
  }
}

/// An E8M0 scale, of which 255 is 2^128 rather than NaN; 32 E2M1 codes.
void decodeMxfp4(StoredBytes block, std::span<float> values) {
  scaleE2M1(block.subspan(1), block[0] == 0 ? 0x1p-128F : fromE8M0(block[0] - 1), values);
}

/// Four E4M3 scales; 16 E2M1 codes for each. llama.cpp ignores a scale's sign, and takes 0x7F as 0 and 0xFF as 480.
void decodeNvfp4(StoredBytes block, std::span<float> values) {
  constexpr Minifloat kWithoutNan{4, 3, 0x7F};
  for (std::size_t group = 0; group < 4; ++group) {
    const float scale = block[group] == 0x7F ? 0 : kWithoutNan.decode(block[group] & 0x7F);
    scaleE2M1(block.subspan(4 + (8 * group), 8), scale / 2, values.subspan(16 * group, 16));
  }
}

}  // namespace quantscope::ggml
