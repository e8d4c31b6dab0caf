#include "quantscope/analysis/difference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"

namespace quantscope {

Difference differenceOf(std::span<const float> reference, std::span<const float> other, std::size_t columns,
                        std::size_t mostPoints) {
  const kernels::ErrorSums sums = kernels::active<kernels::Reduce>().errors(reference, other.data());
  Difference out;
  out.maxError = sums.largest;
  out.rmse = std::sqrt(sums.squared / static_cast<double>(reference.size()));
  if (sums.squared > 0) {
    out.sqnrDb = 10 * std::log10(std::max(sums.original, std::numeric_limits<double>::min()) / sums.squared);
  }

  out.columnStep = (columns + mostPoints - 1) / mostPoints;
  out.byColumn = std::vector<float>((columns + out.columnStep - 1) / out.columnStep);
  const double rows = static_cast<double>(reference.size()) / static_cast<double>(columns);
  for (std::size_t column = 0; column < columns; ++column) {
    double squared = 0;
    for (std::size_t at = column; at < reference.size(); at += columns) {
      const double error = static_cast<double>(reference[at]) - other[at];
      squared += error * error;
    }
    float& worst = out.byColumn[column / out.columnStep];
    worst = std::max(worst, static_cast<float>(std::sqrt(squared / rows)));
  }
  return out;
}

}  // namespace quantscope
