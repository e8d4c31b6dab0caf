#include "quantscope/schemes/grouped/tiling.hpp"

#include <algorithm>

namespace quantscope {

Tiling::Tiling(const Patch& tile, const Shape& shape)
    : tile_(tile),
      rows_(shape.rows()),
      columns_(shape.columns()),
      size_(shape.size()),
      bands_(ceilDiv(rows_, tile.rows)),
      across_(ceilDiv(columns_, tile.columns)),
      stored_(checkedProduct(shape.matrices() * bands_ * across_, tile.rows * tile.columns)) {}

Index Tiling::storedBefore(Index position) const {
  if (position == size_) return stored_;
  const Index line = position / columns_;
  const Index band = line / rows_ * bands_ + line % rows_ / tile_.rows;
  return (band * across_ + position % columns_ / tile_.columns) * tile_.rows * tile_.columns;
}

Tiling::TileRow Tiling::tileRow(Index first, Index storedPosition) const {
  const Index line = storedPosition / tile_.columns;
  const Index band = line / tile_.rows / across_;
  const Index column = line / tile_.rows % across_ * tile_.columns;
  const Index row = band % bands_ * tile_.rows + line % tile_.rows;
  const Index source = (band / bands_ * rows_ + std::min(row, rows_ - 1)) * columns_ + column;
  const auto width = static_cast<std::size_t>(std::min(tile_.columns, columns_ - column));
  return {static_cast<std::size_t>(source - first), row < rows_ ? width : 0, width};
}

void Tiling::arrange(Index first, std::span<const std::int32_t> codes, std::span<const std::int32_t> zeros,
                     std::span<std::int32_t> stored) const {
  const Index start = storedBefore(first);
  for (std::size_t at = 0; at < stored.size(); at += tile_.columns) {
    const auto [source, real, width] = tileRow(first, start + at);
    std::ranges::copy(codes.subspan(source, real), &stored[at]);
    for (std::size_t column = real; column < tile_.columns; ++column)
      stored[at + column] = zeros[source + std::min(column, width - 1)];
  }
}

void Tiling::gather(Index first, std::span<const std::int32_t> stored, std::span<std::int32_t> codes) const {
  const Index start = storedBefore(first);
  for (std::size_t at = 0; at < stored.size(); at += tile_.columns) {
    const TileRow row = tileRow(first, start + at);
    std::ranges::copy(stored.subspan(at, row.real), &codes[row.source]);
  }
}

}  // namespace quantscope
