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
  /// row r's even and odd columns, as streams of bits that run from one vector into the next, lowest bit first.
  fields,
  /// For words.hpp, 4 bits that choose a level. In a unit, each quad takes a vector for each eight columns. Bytes 2r
  /// and 2r + 1 hold row r's first two in their low halves, the bytes eight on the next two, and the high halves the
  /// rest.
  levels,
  /// For floats.hpp: a column after another, of 8, 16 or 32 bits.
  floats,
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
  /// Of the lowest bit of a code in the first unit.
  [[nodiscard]] std::size_t placeOf(std::size_t column) const;

  Cells cells_;
  std::size_t bits_;
  std::size_t lane_;
};

}  // namespace quantscope::kernels
