#include "quantscope/kernels/matmul/cells.hpp"

#include <algorithm>
#include <cstring>

namespace quantscope::kernels {
namespace {

constexpr std::size_t kVectorBytes = 16;
constexpr std::size_t kVectorBits = 8 * kVectorBytes;

std::uint32_t loadWord(const std::uint8_t* at) {
  std::uint16_t word = 0;
  std::memcpy(&word, at, 2);
  return word;
}

/// Sets the bits of `mask` in a 16-bit word to those of `value`.
void blend(std::uint8_t* at, std::uint32_t value, std::uint32_t mask) {
  const auto word = static_cast<std::uint16_t>((loadWord(at) & ~mask) | (value & mask));
  std::memcpy(at, &word, 2);
}

}  // namespace

Lane::Lane(Cells cells, int bits, std::size_t lane) : cells_(cells), bits_(bits), lane_(lane) {}

[[gnu::noinline]] std::size_t Lane::placeOf(std::size_t column) const {
  const std::size_t pair = column / 2;
  const std::size_t inQuad = 2 * (lane_ % 4) + column % 2;
  const std::size_t quad = lane_ / 4 * bits_ * kVectorBits;
  const std::size_t inLine = 8 * (2 * lane_ + column % 2);
  switch (cells_) {
    case Cells::pairs:
      return inLine + (bits_ == 8 ? pair * 2 * kVectorBits : pair / 2 * 2 * kVectorBits + pair % 2 * 4);
    case Cells::fields: return quad + pair * bits_ / 16 * kVectorBits + 16 * inQuad + pair * bits_ % 16;
    case Cells::levels: return quad + pair / 4 * kVectorBits + 8 * (inQuad + pair % 2 * 8) + pair % 4 / 2 * 4;
    default: return (column * kPanelRows + lane_) * bits_;
  }
}

void Lane::put(std::span<const std::int32_t> codes, int bias, std::uint8_t* panel) const {
  std::size_t places[kUnitColumns];
  for (std::size_t column = 0; column < kUnitColumns; ++column) places[column] = placeOf(column);
  const std::size_t unitBytes = kUnitColumns * kPanelRows * bits_ / 8;
  const auto forEach = [&](auto store) {
    for (; !codes.empty(); panel += unitBytes) {
      const std::size_t count = std::min(kUnitColumns, codes.size());
#pragma GCC unroll 1
      for (std::size_t i = 0; i < count; ++i) store(places[i], static_cast<std::uint32_t>(codes[i] + bias));
      codes = codes.subspan(count);
    }
  };
  if (bits_ == 8) return forEach([&](std::size_t place, std::uint32_t code) { panel[place / 8] = code; });
  // What does not fit in one word goes to the next, which for a field is in the next vector.
  const std::size_t next = cells_ == Cells::fields ? kVectorBytes : 2;
  const std::uint32_t ones = ~0U >> (32 - bits_);
  forEach([&](std::size_t place, std::uint32_t code) {
    const std::uint32_t mask = ones << place % 16;
    blend(panel + place / 16 * 2, code << place % 16, mask);
    if (mask >> 16 != 0) blend(panel + place / 16 * 2 + next, code << place % 16 >> 16, mask >> 16);
  });
}

std::uint32_t Lane::at(const std::uint8_t* panel, std::size_t column) const {
  const std::size_t place = placeOf(column % kUnitColumns);
  const std::uint8_t* word = panel + column / kUnitColumns * (kUnitColumns * kPanelRows * bits_ / 8) + place / 16 * 2;
  std::uint32_t both = loadWord(word);
  if (place % 16 + bits_ > 16) both |= loadWord(word + (cells_ == Cells::fields ? kVectorBytes : 2)) << 16;
  return both >> place % 16 & ~0U >> (32 - bits_);
}

}  // namespace quantscope::kernels
