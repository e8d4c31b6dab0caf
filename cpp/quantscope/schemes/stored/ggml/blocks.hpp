#pragma once

#include <span>

#include "quantscope/numeric/half.hpp"
#include "quantscope/schemes/stored/decoders.hpp"

// GGUF's block types that are read but never written. Each function decodes one block, to the bits that llama.cpp
// gives. Any bytes are a valid block. dtypes.cpp has the sizes.
namespace quantscope::ggml {

using BlockDecoder = void (*)(StoredBytes block, std::span<float> values);

template <std::size_t kValues, std::size_t kBytes, BlockDecoder kDecode>
void decodeBlocks(StoredBytes bytes, Index /*first*/, std::span<float> values) {
  for (std::size_t block = 0; block < values.size() / kValues; ++block) {
    kDecode(bytes.subspan(block * kBytes, kBytes), values.subspan(block * kValues, kValues));
  }
}

/// Field `index` of an array of `bits`-wide fields that starts in the low bits of byte `at`. `bits` divides 8.
[[gnu::always_inline]] inline unsigned fieldAt(StoredBytes block, std::size_t at, unsigned bits, std::size_t index) {
  return block[at + (index * bits / 8)] >> (index * bits % 8) & ((1U << bits) - 1);
}

[[gnu::always_inline]] inline unsigned u16At(StoredBytes block, std::size_t at) {
  return block[at] | unsigned{block[at + 1]} << 8;
}

inline float f16At(StoredBytes block, std::size_t at) { return fromF16(static_cast<std::uint16_t>(u16At(block, at))); }

// A code for each value: scalar_blocks.cpp.
void decodeQ10(StoredBytes block, std::span<float> values);
void decodeQ20(StoredBytes block, std::span<float> values);
void decodeQ81(StoredBytes block, std::span<float> values);
void decodeQ8K(StoredBytes block, std::span<float> values);
void decodeTq10(StoredBytes block, std::span<float> values);
void decodeTq20(StoredBytes block, std::span<float> values);
void decodeMxfp4(StoredBytes block, std::span<float> values);
void decodeNvfp4(StoredBytes block, std::span<float> values);

// A point of a codebook for every four or eight values: codebook_blocks.cpp.
void decodeIq1S(StoredBytes block, std::span<float> values);
void decodeIq1M(StoredBytes block, std::span<float> values);
void decodeIq2Xxs(StoredBytes block, std::span<float> values);
void decodeIq2Xs(StoredBytes block, std::span<float> values);
void decodeIq2S(StoredBytes block, std::span<float> values);
void decodeIq3Xxs(StoredBytes block, std::span<float> values);
void decodeIq3S(StoredBytes block, std::span<float> values);

}  // namespace quantscope::ggml
