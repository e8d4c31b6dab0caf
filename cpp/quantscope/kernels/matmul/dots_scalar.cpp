#include <algorithm>

#include "quantscope/kernels/matmul/dots.hpp"

// The references are marked cold so that they are compiled for size.
namespace quantscope::kernels {
namespace {

[[gnu::cold, gnu::noinline]] void unpack(int bits, const std::uint8_t* codes, std::size_t length, UnpackedChunk& out) {
  for (std::size_t i = 0; i < length * kPanelRows; ++i) {
    const Lane lane(Cells::pairs, bits, i % kPanelRows);
    const std::size_t column = i / kPanelRows;
    out.at(column, i % kPanelRows) =
        static_cast<std::int16_t>(bits == 8 ? lane.signedAt(codes, column) : lane.at(codes, column) - 8);
  }
}

[[gnu::cold, gnu::noinline]] void reference(std::size_t count, const ActivationChunk* rows, const std::uint8_t* weights,
                                            std::size_t length, std::size_t segment, DotTile* out) {
  const auto& words = *reinterpret_cast<const UnpackedChunk*>(weights);
  for (std::size_t first = 0; first < length; first += segment, ++out) {
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t lane = 0; lane < kPanelRows; ++lane) {
        std::int32_t sum = 0;
        for (std::size_t column = first; column < std::min(first + segment, length); ++column) {
          sum += rows[row].codes[column] * words.at(column, lane);
        }
        out->dots[row][lane] = sum;
      }
    }
  }
}

template <int Bits>
void unpackCodes(const std::uint8_t* codes, std::size_t length, UnpackedChunk& out) {
  unpack(Bits, codes, length, out);
}

template <int Bits>
[[gnu::cold]] void oneRow(const ActivationChunk& row, const std::uint8_t* first, const std::uint8_t* second,
                          std::size_t length, std::size_t segment, ChunkDots* out) {
  UnpackedChunk words;
  for (const std::uint8_t* codes : {first, second}) {
    unpack(Bits, codes, length, words);
    reference(1, &row, words.bytes(), length, segment, out++->data());
  }
}

void oneTile(const ActivationChunk* rows, const std::uint8_t* weights, std::size_t length, std::size_t segment,
             DotTile* out) {
  reference(kTileRows, rows, weights, length, segment, out);
}

constexpr Product kNibbles = {nullptr, oneRow<4>, unpackCodes<4>, oneTile, nullptr};

}  // namespace

const DotKernels DotKernels::scalar = {{nullptr, oneRow<8>, unpackCodes<8>, oneTile, nullptr}, kNibbles};

}  // namespace quantscope::kernels
