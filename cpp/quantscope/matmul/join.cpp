#include "quantscope/matmul/join.hpp"

#include <numeric>

#include "quantscope/kernels/codec/bits.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/schemes/grouped/tiling.hpp"

namespace quantscope::matmul {
namespace {

/// The longest run of columns that never straddles two groups, in any row.
std::size_t cellOf(const Row& row) {
  return row.scheme.flat ? std::gcd(row.run, row.codes.size()) : std::min(row.run, row.codes.size());
}

/// The parameters of the whole matrix. Those of a removed row hold only until another row has a say.
class Table {
 public:
  Table(const Scheme& scheme, const Shape& shape) : form_(scheme, toSize(shape.columns())), grouping_(scheme, shape) {
    const std::size_t groups = form_.sizes.scales > 0 ? toSize(grouping_.groups()) : 0;
    extend(settled_, groups);
    extend(all.scales, groups);
    extend(all.zeroPoints, groups);
    extend(all.offsets, groups);
    if (form_.sizes.globalScale) all.globalScale = 1;
  }

  bool add(const Row& row, Index index, bool isRemoved) {
    if (all.globalScale && !isRemoved) {
      if (hasRows_ && *all.globalScale != row.globalScale) return false;
      all.globalScale = row.globalScale;
      hasRows_ = true;
    }
    const std::size_t columns = settled_.empty() ? 0 : row.codes.size();
    const auto first = static_cast<std::size_t>(grouping_.groupAt(index * columns));
    const std::size_t phase = form_.phaseAt(index);
    for (std::size_t column = 0, cell = cellOf(row); column < columns; column += cell) {
      const std::size_t from = (row.phase + column) / row.run;
      const std::size_t to = first + (phase + column) / form_.run;
      const float scale = row.packed.scales[from] * (all.globalScale ? 1 : row.globalScale);
      const std::int32_t zeroPoint = row.packed.zeroPoints[from];
      const float offset = row.packed.offsets[from];
      if (settled_[to] == 0) {
        all.scales[to] = scale;
        all.zeroPoints[to] = zeroPoint;
        all.offsets[to] = offset;
        settled_[to] = isRemoved ? 0 : 1;
      } else if (!isRemoved &&
                 (all.scales[to] != scale || all.zeroPoints[to] != zeroPoint || all.offsets[to] != offset)) {
        return false;
      }
    }
    return true;
  }

  Packed all;

 private:
  Row form_;
  Grouping grouping_;
  std::vector<std::uint8_t> settled_;
  bool hasRows_ = false;
};

}  // namespace

Scheme rowScheme(const Scheme& scheme, std::size_t columns) {
  const Row row(scheme, columns);
  if (row.sizes.globalScale) return parseScheme("fp4_e2m1:block=16");  // nvfp4, with its two scales multiplied.
  Scheme apart = scheme;
  apart.axis.reset();
  apart.flat.reset();
  apart.block.reset();
  const std::size_t cell = cellOf(row);
  if (cell < columns) {
    apart.block = {1, cell};
  } else {
    apart.axis = 0;
  }
  return apart;
}

bool joinRows(const Weights& weights, const Scheme& scheme, PieceSink& sink) {
  const std::size_t columns = weights.columns();
  const Shape shape = {weights.rows(), columns};
  const int bits = scheme.format->bits;
  const Patch tile = scheme.tile.value_or(Patch{});
  const Tiling tiling(tile, shape);
  // A band ends on a byte and on a tile.
  const Index band = 8 * tile.rows * (1 + kSlabValues / 8 / columns);
  Table table(scheme, shape);
  Row row(weights.scheme(), columns);
  Packed piece;
  std::vector<std::int32_t> codes;
  std::vector<std::int32_t> zeroCodes;
  std::vector<std::int32_t> tiled;
  for (std::size_t index = 0; index < weights.rows(); ++index) {
    weights.read(index, row);
    if (!table.add(row, index, weights.isRemoved(index))) return false;
    append(piece.data, row.packed.data);
    append(piece.widths, row.packed.widths);
    if (row.element) append(codes, row.codes);
    if (scheme.tile) {
      row.encodeZeros();
      append(zeroCodes, row.codes);
    }
    if ((index + 1) % band != 0 && index + 1 < weights.rows()) continue;
    if (scheme.tile) {
      const Index end = Index{index + 1} * columns;
      tiled.resize(toSize(tiling.storedBefore(end) - tiling.storedBefore(end - codes.size())));
      tiling.arrange(end - codes.size(), codes, zeroCodes, tiled);
    }
    const std::span<const std::int32_t> stored = scheme.tile ? tiled : codes;
    std::uint8_t* bytes = extend(piece.data, toSize(ceilDiv(Index{stored.size()} * bits, 8))).data();
    if (row.element) kernels::active<kernels::Bits>().pack(stored, bits, bytes);
    sink.take(piece);
    piece.clear();
    codes.clear();
    zeroCodes.clear();
  }
  if (row.sizes.zeroPoints == 0) table.all.zeroPoints.clear();
  if (row.sizes.offsets == 0) table.all.offsets.clear();
  sink.take(table.all);
  return true;
}

}  // namespace quantscope::matmul
