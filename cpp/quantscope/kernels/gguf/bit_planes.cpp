#include "quantscope/kernels/gguf/bit_planes.hpp"

#include <cstring>

// A 64-bit word moves eight bytes of a run at once, on every path.
namespace quantscope::kernels {
namespace {

constexpr std::uint64_t kEachByte = 0x0101010101010101ULL;

template <class Word>
Word read(const void* from) {
  Word word = 0;
  std::memcpy(&word, from, sizeof word);
  return word;
}

template <class Word>
void write(void* to, Word word) {
  std::memcpy(to, &word, sizeof word);
}

template <class Word>
void pack(BitPlane plane, const std::int8_t* numbers, std::size_t count, std::uint8_t* bytes) {
  const auto mask = static_cast<Word>(kEachByte * ((1U << plane.bits) - 1));
  const std::size_t perRun = plane.run * 8U / plane.bits;
  for (std::size_t first = 0; first < count; first += perRun, bytes += plane.run) {
    for (std::size_t i = 0; i < plane.run; i += sizeof(Word)) {
      Word word = 0;
      const std::int8_t* from = numbers + first + i;
      for (int bit = 0; bit < 8; bit += plane.bits, from += plane.run) {
        word |= ((read<Word>(from) >> plane.shift) & mask) << bit;
      }
      write(bytes + i, word);
    }
  }
}

template <class Word>
void unpack(BitPlane plane, const std::uint8_t* bytes, std::size_t count, std::int8_t* numbers) {
  const auto mask = static_cast<Word>(kEachByte * ((1U << plane.bits) - 1));
  const std::size_t perRun = plane.run * 8U / plane.bits;
  for (std::size_t first = 0; first < count; first += perRun, bytes += plane.run) {
    for (std::size_t i = 0; i < plane.run; i += sizeof(Word)) {
      const Word word = read<Word>(bytes + i);
      std::int8_t* to = numbers + first + i;
      for (int bit = 0; bit < 8; bit += plane.bits, to += plane.run) {
        write<Word>(to, read<Word>(to) | (((word >> bit) & mask) << plane.shift));
      }
    }
  }
}

}  // namespace

void packPlane(BitPlane plane, const std::int8_t* numbers, std::size_t count, std::uint8_t* block) {
  if (plane.bits == 0) return;
  std::uint8_t* bytes = block + plane.at;
  if (plane.run % 8 == 0) {
    pack<std::uint64_t>(plane, numbers, count, bytes);
  } else if (plane.bits == 1 && plane.run == 1) {
    // The product carries bit 0 of byte i to bit 56 + i.
    for (std::size_t i = 0; i < count; i += 8) {
      *bytes++ = (((read<std::uint64_t>(numbers + i) >> plane.shift) & kEachByte) * 0x0102040810204080ULL) >> 56;
    }
  } else {
    pack<std::uint8_t>(plane, numbers, count, bytes);
  }
}

void unpackPlane(BitPlane plane, const std::uint8_t* block, std::size_t count, std::int8_t* numbers) {
  if (plane.bits == 0) return;
  const std::uint8_t* bytes = block + plane.at;
  if (plane.run % 8 == 0) {
    unpack<std::uint64_t>(plane, bytes, count, numbers);
  } else if (plane.bits == 1 && plane.run == 1) {
    // Byte i of the copies keeps bit i alone, and adding 127 carries that to its top.
    for (std::size_t i = 0; i < count; i += 8) {
      const std::uint64_t tops = ((*bytes++ * kEachByte) & 0x8040201008040201ULL) + 127 * kEachByte;
      write(numbers + i, read<std::uint64_t>(numbers + i) | (((tops >> 7) & kEachByte) << plane.shift));
    }
  } else {
    unpack<std::uint8_t>(plane, bytes, count, numbers);
  }
}

}  // namespace quantscope::kernels
