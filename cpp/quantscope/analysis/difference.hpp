#pragma once

#include <optional>
#include <span>
#include <vector>

namespace quantscope {

/// How far one matrix is from another, such as a quantized product from the f32 one.
struct Difference {
  double maxError = 0;
  double rmse = 0;
  std::optional<double> sqnrDb;  ///< Empty when the two are equal.
  std::size_t columnStep = 1;
  /// For each run of `columnStep` columns, the RMSE of its worst column.
  std::vector<float> byColumn;
};

/// Both matrices are finite, of one size, and not empty. `byColumn` gets at most `mostPoints` values.
Difference differenceOf(std::span<const float> reference, std::span<const float> other, std::size_t columns,
                        std::size_t mostPoints);

}  // namespace quantscope
