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

std::uint32_t Fields::mixed(const Words& words, int index) const {
  if (bits_ == 6) return (words[index / 2 * 3 + 2] >> (6 + index % 2 * 2)) + (words[index / 2 * 3 + index % 2] >> 4);
  std::uint32_t mean = words[0] / 2;
#pragma GCC unroll 1
  for (int i = 1; i < bits_; ++i) mean = (mean + words[i] + 1) / 2;
  return mean;
}

Fields::Words Fields::pack(const std::array<std::uint32_t, 16>& codes) const {
  Words words = {};
  const std::uint32_t* code = codes.data();
#pragma GCC unroll 1
  for (int i = 0; i < bits_; ++i) {
    std::uint32_t word = *code++;
#pragma GCC unroll 1
    for (int shift = 16 - (inWord_ - 1) * bits_; shift < 16; shift += bits_) word |= *code++ << shift;
    words[i] = static_cast<std::uint16_t>(word);
  }
  // Backwards, since of two 6-bit codes that share a word, the first one's sum takes in the second one's bits.
  for (int index = 15 - whole(); index >= 0; --index) {
    const std::uint32_t lack = code[index] - mixed(words, index);
    if (bits_ == 6) {
      words[index / 2 * 3 + 2] |= (lack & 3) << (6 + index % 2 * 2);
      words[index / 2 * 3 + index % 2] |= (lack & 0x3C) << 4;
    } else {
#pragma GCC unroll 1
      for (int i = 0; i < bits_; ++i) words[i] |= (lack >> i & 1) << bits_;
    }
  }
  return words;
}

std::uint32_t Fields::at(const Words& words, int index) const {
  return index < whole() ? words[wordOf(index)] >> shiftOf(index) : mixed(words, index - whole());
}

Lane::Lane(Cells cells, int bits, std::size_t lane) : cells_(cells), bits_(bits), lane_(lane) {}

[[gnu::noinline]] std::size_t Lane::placeOf(std::size_t column) const {
  const std::size_t pair = column / 2;
  const std::size_t inQuad = 2 * (lane_ % 4) + column % 2;
  const std::size_t quad = lane_ / 4 * bits_ * kVectorBits;
  const std::size_t inLine = 8 * (2 * lane_ + column % 2);
  switch (cells_) {
    case Cells::pairs:
      return inLine + (bits_ == 8 ? pair * 2 * kVectorBits : pair / 2 * 2 * kVectorBits + pair % 2 * 4);
    case Cells::fields: return quad + 16 * inQuad;
    case Cells::levels: return quad + pair / 4 * kVectorBits + 8 * (inQuad + pair % 2 * 8) + pair % 4 / 2 * 4;
    default: return (column * kPanelRows + lane_) * bits_;
  }
}

[[gnu::noinline]] void Lane::putFields(std::span<const std::int32_t> unit, int bias, std::uint8_t* cells) const {
#pragma GCC unroll 1
  for (std::size_t first = 0; first < 2; ++first) {
    std::array<std::uint32_t, 16> codes = {};
#pragma GCC unroll 1
    for (std::size_t i = first; i < unit.size(); i += 2) codes[i / 2] = (unit[i] + bias) & ((1 << bits_) - 1);
    const Fields::Words words = Fields(static_cast<int>(bits_)).pack(codes);
#pragma GCC unroll 1
    for (std::size_t i = 0; i < bits_; ++i) std::memcpy(cells + 2 * first + i * kVectorBytes, &words[i], 2);
  }
}

void Lane::put(std::span<const std::int32_t> codes, int bias, std::uint8_t* panel) const {
  std::size_t places[kUnitColumns];
  for (std::size_t column = 0; column < kUnitColumns; ++column) places[column] = placeOf(column);
  const std::uint32_t ones = ~0U >> (32 - bits_);
  for (; !codes.empty(); panel += kUnitColumns * kPanelRows * bits_ / 8) {
    const std::span unit = codes.first(std::min(kUnitColumns, codes.size()));
    codes = codes.subspan(unit.size());
    const auto forEach = [&](auto store) {
#pragma GCC unroll 1
      for (std::size_t i = 0; i < unit.size(); ++i) store(places[i], static_cast<std::uint32_t>(unit[i] + bias));
    };
    if (cells_ == Cells::fields) {
      putFields(unit, bias, panel + places[0] / 8);
    } else if (bits_ == 8) {
      forEach([&](std::size_t place, std::uint32_t code) { panel[place / 8] = code; });
    } else {
      forEach([&](std::size_t place, std::uint32_t code) {
        blend(panel + place / 16 * 2, code << place % 16, ones << place % 16);
        if (bits_ == 32) blend(panel + place / 16 * 2 + 2, code >> 16, ones);
      });
    }
  }
}

std::uint32_t Lane::at(const std::uint8_t* panel, std::size_t column) const {
  const std::size_t place = placeOf(column % kUnitColumns);
  const std::uint8_t* word = panel + column / kUnitColumns * (kUnitColumns * kPanelRows * bits_ / 8) + place / 16 * 2;
  const std::uint32_t ones = ~0U >> (32 - bits_);
  if (cells_ != Cells::fields)
    return (loadWord(word) | (bits_ == 32 ? loadWord(word + 2) << 16 : 0)) >> place % 16 & ones;
  Fields::Words words;
#pragma GCC unroll 1
  for (std::size_t i = 0; i < bits_; ++i) words[i] = static_cast<std::uint16_t>(loadWord(word + i * kVectorBytes));
  return Fields(static_cast<int>(bits_)).at(words, static_cast<int>(column % kUnitColumns / 2)) & ones;
}

}  // namespace quantscope::kernels
