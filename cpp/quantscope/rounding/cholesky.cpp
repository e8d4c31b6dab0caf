#include "quantscope/rounding/cholesky.hpp"

#include <algorithm>
#include <cmath>

#include "quantscope/kernels/matmul/scaling.hpp"

namespace quantscope::rounding {

Cholesky::Cholesky(std::size_t size) {
  for (std::size_t first = 0; first < size; first += kStripRows) {
    const std::size_t rows = std::min(kStripRows, size - first);
    strips_.emplace_back().resize(rows, first + rows);
  }
}

void Cholesky::eliminate(View rows, std::size_t from, std::size_t first, std::size_t count) {
  if (from == first) return;
  panels_.assign(part(first, count, from, first - from))
      .addProduct(-1, rows.someColumns(from, first - from), rows.someColumns(first, count));
}

void Cholesky::factorise(std::size_t index, float leastPivot) {
  const auto dot = kernels::active<kernels::ScalingKernels>().dot;
  const std::size_t first = index * kStripRows;
  solve(strip(index).someColumns(0, first));
  eliminate(strip(index), 0, first, strip(index).rows);
  const View square = strip(index).someColumns(first, strip(index).rows);
  for (std::size_t i = 0; i < square.rows; ++i) {
    float* row = square[i].data();
    // An entry of a true factor is at most 1 in size. The bound keeps any other from growing without limit.
    for (std::size_t j = 0; j < i; ++j) {
      row[j] = std::clamp((row[j] - dot(row, square[j].data(), j)) / square[j][j], -1.0F, 1.0F);
    }
    row[i] = std::sqrt(std::max(row[i] - dot(row, row, i), leastPivot));
  }
}

void Cholesky::solve(View rows) {
  for (std::size_t first = 0; first < rows.columns; first += kLeafColumns) {
    const std::size_t left = rows.columns - first;
    const std::size_t stripStart = first - first % kStripRows;
    if (first == stripStart) eliminate(rows, 0, first, std::min(kStripRows, left));
    eliminate(rows, stripStart, first, std::min(kLeafColumns, left));
    solveLeaf(rows.someColumns(first, std::min(kLeafColumns, left)), first, false, {});
  }
}

void Cholesky::substituteBack(View rows, std::size_t first, const Choose& choose) {
  forEachSlice(rows, first, kLeafColumns, [&](View leaf, std::size_t at) { solveLeaf(leaf, at, true, choose); });
}

void Cholesky::forEachSlice(View rows, std::size_t first, std::size_t width, const UseSlice& use) {
  // Narrow slices reach other strips together, since long sums make the faster products.
  walkBack(rows, first, std::max(width, kStripRows),
           [&](View wide, std::size_t at) { walkBack(wide, at, width, use); });
}

void Cholesky::walkBack(View rows, std::size_t first, std::size_t width, const UseSlice& use) {
  for (std::size_t end = rows.columns; end > 0;) {
    const std::size_t start = (end - 1) / width * width;
    use(rows.someColumns(start, end - start), first + start);
    for (std::size_t at = start; start > 0 && at < end; at += kStripRows) {
      const std::size_t count = std::min(kStripRows, end - at);
      panels_.assignTransposed(part(first + at, count, first, start))
          .addProduct(1, rows.someColumns(at, count), rows.someColumns(0, start));
    }
    end = start;
  }
}

/// It works on the transpose, so that each step is a long vector. So many rows at a time stay in the first cache.
void Cholesky::solveLeaf(View leaf, std::size_t first, bool isBack, const Choose& choose) {
  constexpr std::size_t kRows = 128;
  const View l = part(first, leaf.columns, first, leaf.columns);
  for (std::size_t top = 0; top < leaf.rows; top += kRows) {
    const View some = leaf.someRows(top, std::min(kRows, leaf.rows - top));
    transposed_.assignTransposed(some);
    for (std::size_t step = 0; step < leaf.columns; ++step) {
      const std::size_t i = isBack ? leaf.columns - 1 - step : step;
      const std::span entries = transposed_[i];
      const float inverse = (isBack ? -1.0F : 1.0F) / l[i][i];
      for (float& entry : entries) entry *= inverse;
      if (choose) choose(top, first + i, entries);
      for (std::size_t j = isBack ? 0 : i + 1; j < (isBack ? i : leaf.columns); ++j) {
        vectors_.addScaled(isBack ? l[i][j] : -l[j][i], entries.data(), transposed_[j]);
      }
    }
    transpose(transposed_.view(), some);
  }
}

}  // namespace quantscope::rounding
