#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

// Where the codes of a panel lie. A panel is 16 rows of weights, interleaved so that each row takes one lane of the
// result and no sum ever crosses lanes. A quad is four of those rows, and fills one vector of sums.
namespace quantscope::kernels {

inline constexpr std::size_t kPanelRows = 16;
/// The layouts below repeat after this many columns.
inline constexpr std::size_t kUnitColumns = 32;

/// One value for each row of a panel. The heap is aligned to only 8 bytes, where loads would cross cache lines.
template <class T>
struct alignas(16) Lanes : std::array<T, kPanelRows> {};

enum class Cells : std::uint8_t {
  /// For dots.hpp. Of 8 bits, each two columns take 32 bytes, and bytes 2r and 2r + 1 are row r's. Of 4 bits, each four
  /// columns take 32 bytes, and those two bytes hold the first two codes in their low halves.
  pairs,
  /// For words.hpp. In a unit, each quad takes as many vectors as a code has bits. Their 16-bit lanes 2r and 2r + 1 are
  /// the words of row r's even and odd columns, which `Fields` describes.
  fields,
  /// For words.hpp, 4 bits that choose a level. In a unit, each quad takes a vector for each eight columns. Bytes 2r
  /// and 2r + 1 hold row r's first two in their low halves, the bytes eight on the next two, and the high halves the
  /// rest.
  levels,
  /// For floats.hpp: a column after another, of 8, 16 or 32 bits.
  floats,
};

/// How 16 codes lie in as many 16-bit words as a code has bits. Each word has all the whole codes that fit, and any
/// spare bits lie above its lowest one. Masking and joining those bits would take many instructions. So each of the
/// last codes is the low end of a sum of whole words, and its spare bits are whatever makes that sum right.
class Fields {
 public:
  using Words = std::array<std::uint16_t, 8>;

  constexpr explicit Fields(int bits) : bits_(bits), inWord_(16 / bits) {}

  /// How many codes lie whole in a word. They come first.
  [[nodiscard]] constexpr int whole() const { return inWord_ * bits_; }
  [[nodiscard]] constexpr int wordOf(int index) const { return index / inWord_; }
  [[nodiscard]] constexpr int shiftOf(int index) const {
    return index % inWord_ == 0 ? 0 : 16 - (inWord_ - index % inWord_) * bits_;
  }

  [[nodiscard]] Words pack(const std::array<std::uint32_t, 16>& codes) const;
  /// The code is in the low bits.
  [[nodiscard]] std::uint32_t at(const Words& words, int index) const;

 private:
  /// The sum for one of the last codes. Each of that code's spare bits adds another power of two.
  [[nodiscard]] std::uint32_t mixed(const Words& words, int index) const;

  int bits_;
  int inWord_;
};

/// Reads and writes one row of a panel.
class Lane {
 public:
  Lane(Cells cells, int bits, std::size_t lane);

  /// Stores the low bits of each code + `bias`.
  void put(std::span<const std::int32_t> codes, int bias, std::uint8_t* panel) const;
  /// The bits that are stored for a column.
  [[nodiscard]] std::uint32_t at(const std::uint8_t* panel, std::size_t column) const;
  /// The same, as two's complement.
  [[nodiscard]] std::int32_t signedAt(const std::uint8_t* panel, std::size_t column) const {
    return static_cast<std::int32_t>(at(panel, column) << (32 - bits_)) >> (32 - bits_);
  }

 private:
  /// Of the lowest bit of a code in the first unit, or for fields of its first word.
  [[nodiscard]] std::size_t placeOf(std::size_t column) const;
  void putFields(std::span<const std::int32_t> unit, int bias, std::uint8_t* cells) const;

  Cells cells_;
  std::size_t bits_;
  std::size_t lane_;
};

}  // namespace quantscope::kernels
