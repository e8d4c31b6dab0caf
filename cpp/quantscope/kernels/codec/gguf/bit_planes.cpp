#include "quantscope/kernels/codec/gguf/bit_planes.hpp"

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

/// Calls visit(byte, number) with the place of each word of a plane, and of the first number that it holds.
template <class Visit>
void forEachWord(BitPlane plane, Blocks blocks, std::size_t wordBytes, Visit visit) {
  const std::size_t perRun = plane.run * 8U / plane.bits;
  for (std::size_t block = 0, first = 0; block < blocks.count; ++block) {
    std::size_t byte = block * blocks.bytes + plane.at;
    for (const std::size_t end = first + blocks.numbers; first < end; first += perRun, byte += plane.run) {
      for (std::size_t i = 0; i < plane.run; i += wordBytes) visit(byte + i, first + i);
    }
  }
}

template <class Word>
void pack(BitPlane plane, const Blocks& blocks, const std::int8_t* numbers, std::uint8_t* data) {
  const auto mask = static_cast<Word>(kEachByte * ((1U << plane.bits) - 1));
  forEachWord(plane, blocks, sizeof(Word), [=](std::size_t byte, std::size_t number) {
    Word word = 0;
    for (int bit = 0; bit < 8; bit += plane.bits, number += plane.run) {
      word |= ((read<Word>(numbers + number) >> plane.shift) & mask) << bit;
    }
    write(data + byte, word);
  });
}

template <class Word>
void unpack(BitPlane plane, const Blocks& blocks, const std::uint8_t* data, std::int8_t* numbers) {
  const auto mask = static_cast<Word>(kEachByte * ((1U << plane.bits) - 1));
  const auto lower = static_cast<Word>(kEachByte * ((1U << plane.shift) - 1));
  forEachWord(plane, blocks, sizeof(Word), [=](std::size_t byte, std::size_t number) {
    const Word word = read<Word>(data + byte);
    for (int bit = 0; bit < 8; bit += plane.bits, number += plane.run) {
      write<Word>(numbers + number, (read<Word>(numbers + number) & lower) | (((word >> bit) & mask) << plane.shift));
    }
  });
}

}  // namespace

void packPlane(BitPlane plane, const Blocks& blocks, const std::int8_t* numbers, std::uint8_t* data) {
  if (plane.bits == 0) return;
  if (plane.run % 8 == 0) return pack<std::uint64_t>(plane, blocks, numbers, data);
  if (plane.bits > 1 || plane.run > 1) return pack<std::uint8_t>(plane, blocks, numbers, data);
  forEachWord({plane.at, 1, plane.shift, 1}, blocks, 1, [=](std::size_t byte, std::size_t number) {
    // The product carries bit 0 of byte i to bit 56 + i.
    data[byte] = (((read<std::uint64_t>(numbers + number) >> plane.shift) & kEachByte) * 0x0102040810204080ULL) >> 56;
  });
}

void unpackPlane(BitPlane plane, const Blocks& blocks, const std::uint8_t* data, std::int8_t* numbers) {
  if (plane.bits == 0) return;
  if (plane.run % 8 == 0) return unpack<std::uint64_t>(plane, blocks, data, numbers);
  if (plane.bits > 1 || plane.run > 1) return unpack<std::uint8_t>(plane, blocks, data, numbers);
  const std::uint64_t lower = kEachByte * ((1U << plane.shift) - 1);
  forEachWord({plane.at, 1, plane.shift, 1}, blocks, 1, [=](std::size_t byte, std::size_t number) {
    // Byte i of the copies keeps bit i alone, and adding 127 carries that to its top.
    const std::uint64_t tops = ((data[byte] * kEachByte) & 0x8040201008040201ULL) + 127 * kEachByte;
    const std::uint64_t bits = (tops >> 7) & kEachByte;
    write(numbers + number, (read<std::uint64_t>(numbers + number) & lower) | (bits << plane.shift));
  });
}

}  // namespace quantscope::kernels
