#include "quantscope/schemes/stored/bit_fields.hpp"

#include <algorithm>

#include "quantscope/error.hpp"

namespace quantscope {
namespace {

using Order = BitFields::Order;
using Bytes = std::span<const std::uint8_t>;

/// Down a column, this many codes fill `bits` whole words.
constexpr Index kRowsInBand = 32;

bool runsDown(const BitFields& fields) { return fields.order >= Order::down; }

void requireBytes(Bytes bytes, Index end) {
  if (end > bytes.size()) fail(ErrorCode::invalidData, {"The packed codes end ", end - bytes.size(), " bytes early"});
}

/// `row` starts with the row's first byte, and `values` are its own from `column` on.
void unpackAlong(const BitFields& fields, Bytes row, const float* levels, std::size_t column, std::span<float> values) {
  const auto bits = static_cast<unsigned>(fields.bits);
  const Index firstBit = Index{column} * bits;
  requireBytes(row, ceilDiv(firstBit + (Index{values.size()} * bits), 8));
  const std::uint8_t* byte = &row[toSize(firstBit / 8)];
  auto shift = static_cast<unsigned>(firstBit % 8);
  const unsigned flip = fields.order == Order::highFirst ? 8 - bits : 0;
  for (float& value : values) {
    const unsigned pair = byte[0] | (shift + bits > 8 ? unsigned{byte[1]} << 8 : 0);
    value = levels[(pair >> (shift ^ flip)) & ((1U << bits) - 1)];
    byte += (shift + bits) / 8;
    shift = (shift + bits) % 8;
  }
}

/// `band` starts with the first words of the row's band.
void unpackDown(const BitFields& fields, Bytes band, const float* levels, Index position, std::span<float> values) {
  const auto bits = static_cast<unsigned>(fields.bits);
  const Index row = position / fields.columns % kRowsInBand;
  const Index slot = fields.order == Order::down ? row : (row / 8 * 8) + (row % 2 * 4) + (row % 8 / 2);
  const auto byteAt = [&](Index bit) {
    return toSize((bit / 32 * fields.rowBytes) + (position % fields.columns * 4) + (bit % 32 / 8));
  };
  const std::size_t low = byteAt(slot * bits);
  const std::size_t high = byteAt((slot * bits) + bits - 1);
  const auto shift = static_cast<unsigned>(slot * bits % 8);
  requireBytes(band, Index{high} + (Index{values.size()} * 4) - 3);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const unsigned pair = band[low + (4 * i)] | unsigned{band[high + (4 * i)]} << 8;
    values[i] = levels[(pair >> shift) & ((1U << bits) - 1)];
  }
}

}  // namespace

Index BitFields::firstByteAt(Index position) const {
  const Index row = position / columns;
  return (runsDown(*this) ? row / kRowsInBand * bits : row) * rowBytes;
}

Index BitFields::endByteAt(Index position) const {
  return firstByteAt(position) + ((runsDown(*this) ? bits : 1) * rowBytes);
}

void unpackFields(const BitFields& fields, Bytes bytes, std::span<const float> levels, Index first,
                  std::span<float> values) {
  if (fields.bits < 1 || fields.bits > 8 || levels.size() < std::size_t{1} << fields.bits) {
    fail(ErrorCode::invalidData,
         {"Codes of ", fields.bits, " bits cannot be looked up among ", levels.size(), " levels"});
  }
  const Index base = fields.firstByteAt(first);
  for (Index position = first; !values.empty();) {
    const Index column = position % fields.columns;
    const auto count = static_cast<std::size_t>(std::min<Index>(fields.columns - column, values.size()));
    const Index start = fields.firstByteAt(position) - base;
    requireBytes(bytes, start);
    const Bytes rest = bytes.subspan(toSize(start));
    if (runsDown(fields)) {
      unpackDown(fields, rest, levels.data(), position, values.first(count));
    } else {
      unpackAlong(fields, rest, levels.data(), toSize(column), values.first(count));
    }
    values = values.subspan(count);
    position += count;
  }
}

std::vector<std::uint8_t> spreadRows(const BitFields& fields, Bytes codes, Index rows, unsigned offset) {
  const auto bits = static_cast<unsigned>(fields.bits);
  const Index rowBits = fields.columns * bits;
  if (fields.order != Order::lowFirst || bits == 0 || 8 % bits != 0 || rowBits > 8 * fields.rowBytes) {
    fail(ErrorCode::invalidArgument, {"Rows of ", fields.rowBytes, " bytes cannot hold these codes"});
  }
  requireBytes(codes, ceilDiv(rows * rowBits, 8));
  std::vector<std::uint8_t> spread(toSize(rows * fields.rowBytes));
  for (Index row = 0; row < rows; ++row) {
    for (Index bit = 0; bit < rowBits; bit += bits) {
      const Index from = (row * rowBits) + bit;
      const unsigned code = ((unsigned{codes[toSize(from / 8)]} >> (from % 8)) + offset) & ((1U << bits) - 1);
      spread[toSize((row * fields.rowBytes) + (bit / 8))] |= static_cast<std::uint8_t>(code << (bit % 8));
    }
  }
  return spread;
}

}  // namespace quantscope
