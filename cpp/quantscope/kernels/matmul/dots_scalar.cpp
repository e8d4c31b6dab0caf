#include <algorithm>
#include <cstring>

#include "quantscope/kernels/matmul/dots.hpp"

// The references are marked cold so that they are compiled for size.
namespace quantscope::kernels {
namespace {

constexpr std::size_t kLineBytes = 2 * kPanelRows;

int codeAt(const std::uint8_t* panel, int bits, std::size_t lane, std::size_t column) {
  const std::size_t place = 2 * lane + column % 2;
  if (bits == 8) return static_cast<std::int8_t>(panel[column / 2 * kLineBytes + place]);
  return ((panel[column / 4 * kLineBytes + place] >> (column % 4 / 2 * 4)) & 15) - 8;
}

[[gnu::cold, gnu::noinline]] void reference(int bits, std::size_t count, const ActivationChunk* rows,
                                            const std::uint8_t* weights, std::size_t length, std::size_t segment,
                                            DotTile* out) {
  for (std::size_t first = 0; first < length; first += segment, ++out) {
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t lane = 0; lane < kPanelRows; ++lane) {
        std::int32_t sum = 0;
        for (std::size_t column = first; column < std::min(first + segment, length); ++column) {
          sum += rows[row].codes[column] * codeAt(weights, bits, lane, column);
        }
        out->dots[row][lane] = sum;
      }
    }
  }
}

template <int Bits>
void oneRow(const ActivationChunk& row, const std::uint8_t* first, const std::uint8_t* second, std::size_t length,
            std::size_t segment, ChunkDots* out) {
  reference(Bits, 1, &row, first, length, segment, out[0].data());
  reference(Bits, 1, &row, second, length, segment, out[1].data());
}

template <int Bits>
void oneTile(const ActivationChunk* rows, const std::uint8_t* weights, std::size_t length, std::size_t segment,
             DotTile* out) {
  reference(Bits, kTileRows, rows, weights, length, segment, out);
}

template <int Bits>
void keepPacked(const std::uint8_t* codes, std::size_t length, UnpackedChunk& out) {
  std::memcpy(out.bytes, codes, length * kPanelRows * Bits / 8);
}

}  // namespace

const DotKernels DotKernels::scalar = {
    .bytes = {nullptr, oneRow<8>, keepPacked<8>, oneTile<8>, nullptr},
    .nibbles = {nullptr, oneRow<4>, keepPacked<4>, oneTile<4>, nullptr},
};

void interleave(std::span<const std::int32_t> codes, int bias, int bits, std::size_t lane, std::uint8_t* panel) {
  std::uint8_t* out = panel + 2 * lane;
  const auto putFour = [&](const std::int32_t* four) {
    if (bits == 8) {
      for (std::size_t i = 0; i < 4; ++i) out[i / 2 * kLineBytes + i % 2] = static_cast<std::uint8_t>(four[i] - bias);
    } else {
      for (std::size_t i = 0; i < 2; ++i)
        out[i] = static_cast<std::uint8_t>(four[i] + 16 * four[i + 2] + 17 * (8 - bias));
    }
    out += kLineBytes * bits / 4;
  };
  for (; codes.size() >= 4; codes = codes.subspan(4)) putFour(codes.data());
  if (codes.empty()) return;
  std::int32_t last[4] = {bias, bias, bias, bias};
  std::ranges::copy(codes, last);
  putFour(last);
}

}  // namespace quantscope::kernels
