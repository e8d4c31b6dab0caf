// The IQ types. A block is 32 runs of eight values, and a run is one point of a codebook, or two in IQ3. Four runs make
// a group. Each comment lists a block's fields in order.
//
// Every product here is exact in f32, since an f16 has 11 bits, a group's factor at most 5 and a coordinate at most 6.
#include <bit>

#include "quantscope/schemes/stored/ggml/blocks.hpp"
#include "quantscope/schemes/stored/ggml/codebooks.hpp"

namespace quantscope::ggml {
namespace {

constexpr std::size_t kRuns = 32;
constexpr std::size_t kRunValues = 8;

/// A group's scale is an odd multiple of the block's.
float oddMultiple(float unit, unsigned code) { return unit * static_cast<float>((2 * code) + 1); }

/// Seven stored signs, and an eighth that makes the count of negative values even.
unsigned withParity(unsigned signs) { return signs | (std::popcount(signs) & 1U) << 7; }

/// Writes a block's values in order, a point at a time.
template <std::size_t kAxes>
class PointWriter {
 public:
  PointWriter(Codebook codebook, std::span<float> values) : points_(pointsOf(codebook)), next_(values.data()) {}

  /// IQ2 and IQ3 store magnitudes. A value is negative if its bit of `signs` is set.
  void putSigned(std::size_t index, float scale, unsigned signs) {
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      const float magnitude = scale * points_[(index * kAxes) + axis];
      *next_++ = std::bit_cast<float>(std::bit_cast<std::uint32_t>(magnitude) ^ (signs >> axis << 31));
    }
  }

  /// IQ1 moves a whole point up or down by an eighth.
  void putShifted(std::size_t index, float scale, bool down) {
    const float shift = down ? -0.125F : 0.125F;
    for (std::size_t axis = 0; axis < kAxes; ++axis) *next_++ = scale * (points_[(index * kAxes) + axis] + shift);
  }

 private:
  std::span<const std::int8_t> points_;
  float* next_;
};

/// What the XXS types keep in a 32-bit word for each group: seven signs for each run, then the group's 4-bit scale.
struct SignWord {
  SignWord(StoredBytes block, std::size_t at) : word(u16At(block, at) | u16At(block, at + 2) << 16) {}
  [[nodiscard]] unsigned signs(std::size_t run) const { return withParity(word >> (run % 4 * 7) & 127); }
  [[nodiscard]] unsigned scale() const { return word >> 28; }
  unsigned word;
};

}  // namespace

/// An f16 scale; the low byte of each run's index; 16 bits for each group, which are three high bits for each of its
/// indices, a 3-bit scale, and the direction of the shift.
void decodeIq1S(StoredBytes block, std::span<float> values) {
  PointWriter<kRunValues> out(Codebook::iq1, values);
  const float unit = f16At(block, 0);
  for (std::size_t run = 0; run < kRuns; ++run) {
    const unsigned group = u16At(block, 34 + (run / 4 * 2));
    const unsigned high = group >> (run % 4 * 3) & 7;
    out.putShifted(block[2 + run] | high << 8, oddMultiple(unit, group >> 12 & 7), group >> 15 != 0);
  }
}

/// The low byte of each run's index; 4 bits for each run, which are three high bits and the direction of the shift;
/// four 16-bit words, each with four 3-bit scales for two runs apiece, and then a quarter of the block's f16 scale.
void decodeIq1M(StoredBytes block, std::span<float> values) {
  PointWriter<kRunValues> out(Codebook::iq1, values);
  unsigned half = 0;
  for (std::size_t word = 0; word < 4; ++word) half |= u16At(block, 48 + (2 * word)) >> 12 << (4 * word);
  const float unit = fromF16(static_cast<std::uint16_t>(half));
  for (std::size_t run = 0; run < kRuns; ++run) {
    const unsigned high = fieldAt(block, 32, 4, run);
    const unsigned scale = u16At(block, 48 + (run / 8 * 2)) >> (run / 2 % 4 * 3) & 7;
    out.putShifted(block[run] | (high & 7) << 8, oddMultiple(unit, scale), high >= 8);
  }
}

/// An f16 scale; for each group, four one-byte indices and a SignWord.
void decodeIq2Xxs(StoredBytes block, std::span<float> values) {
  PointWriter<kRunValues> out(Codebook::iq2xxs, values);
  const float unit = f16At(block, 0) / 8;
  for (std::size_t run = 0; run < kRuns; ++run) {
    const std::size_t group = 2 + (run / 4 * 8);
    const SignWord word(block, group + 4);
    out.putSigned(block[group + (run % 4)], oddMultiple(unit, word.scale()), word.signs(run));
  }
}

/// An f16 scale; for each run, a 9-bit index and seven signs; a 4-bit scale for every two runs.
void decodeIq2Xs(StoredBytes block, std::span<float> values) {
  PointWriter<kRunValues> out(Codebook::iq2xs, values);
  const float unit = f16At(block, 0) / 8;
  for (std::size_t run = 0; run < kRuns; ++run) {
    const unsigned word = u16At(block, 2 + (2 * run));
    out.putSigned(word & 511, oddMultiple(unit, fieldAt(block, 66, 4, run / 2)), withParity(word >> 9));
  }
}

/// An f16 scale; the low byte of each run's index; each run's eight signs; each index's two high bits; a 4-bit scale
/// for every two runs.
void decodeIq2S(StoredBytes block, std::span<float> values) {
  PointWriter<kRunValues> out(Codebook::iq2s, values);
  const float unit = f16At(block, 0) / 8;
  for (std::size_t run = 0; run < kRuns; ++run) {
    const unsigned index = block[2 + run] | fieldAt(block, 66, 2, run) << 8;
    out.putSigned(index, oddMultiple(unit, fieldAt(block, 74, 4, run / 2)), block[34 + run]);
  }
}

/// An f16 scale; 64 one-byte indices; a SignWord for each group.
void decodeIq3Xxs(StoredBytes block, std::span<float> values) {
  PointWriter<kRunValues / 2> out(Codebook::iq3xxs, values);
  const float unit = f16At(block, 0) / 4;
  for (std::size_t point = 0; point < 2 * kRuns; ++point) {
    const SignWord word(block, 66 + (point / 8 * 4));
    out.putSigned(block[2 + point], oddMultiple(unit, word.scale()), word.signs(point / 2) >> (point % 2 * 4));
  }
}

/// An f16 scale; the low bytes of 64 indices; their ninth bits; a sign for each value; a 4-bit scale for each group.
void decodeIq3S(StoredBytes block, std::span<float> values) {
  PointWriter<kRunValues / 2> out(Codebook::iq3s, values);
  const float unit = f16At(block, 0);
  for (std::size_t point = 0; point < 2 * kRuns; ++point) {
    const unsigned index = block[2 + point] | fieldAt(block, 66, 1, point) << 8;
    out.putSigned(index, oddMultiple(unit, fieldAt(block, 106, 4, point / 8)), fieldAt(block, 74, 4, point));
  }
}

}  // namespace quantscope::ggml
