#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "quantscope/shape.hpp"

namespace quantscope {

/// How a matrix of codes, each of 1 to 8 bits, is packed into bytes.
struct BitFields {
  enum class Order : std::uint8_t {
    lowFirst,       ///< Each row is a stream of bits from the lowest of its first byte on. A code may span two bytes.
    highFirst,      ///< Each byte is filled from its highest bit down. `bits` must divide 8.
    down,           ///< The bytes are rows of 32-bit words, and each column of words is one column's stream of bits.
    downEvenFirst,  ///< The same, but of every 8 rows the even ones come first.
  };

  Order order = Order::lowFirst;
  int bits = 8;
  Index columns = 1;
  Index rowBytes = 1;  ///< Of a stored row, with any padding.

  /// Bounds on the bytes that the row of this flat position needs. The last row's may reach past the end.
  [[nodiscard]] Index firstByteAt(Index position) const;
  [[nodiscard]] Index endByteAt(Index position) const;
};

/// Gives `levels[code]` for the codes from flat position `first` on. `bytes` starts at `fields.firstByteAt(first)`.
void unpackFields(const BitFields& fields, std::span<const std::uint8_t> bytes, std::span<const float> levels,
                  Index first, std::span<float> values);

/// Lays out `rows` rows of codes, which follow each other with no gap, as `fields` has them: each row starts on a byte
/// and is padded with zeros. `offset` is added to each code, modulo its range. The order must be lowFirst, and `bits`
/// divide 8.
std::vector<std::uint8_t> spreadRows(const BitFields& fields, std::span<const std::uint8_t> codes, Index rows,
                                     unsigned offset);

}  // namespace quantscope
