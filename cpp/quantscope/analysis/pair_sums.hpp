#pragma once

#include <span>

namespace quantscope {

/// Sums over two runs of values, x and y. Those of a tensor's pieces add up to the tensor's.
struct PairSums {
  double largest = 0;   ///< max |x − y|
  double squared = 0;   ///< Σ(x − y)²
  double original = 0;  ///< Σx²
  double other = 0;     ///< Σy²
  double product = 0;   ///< Σxy
  /// Places where either value is NaN or infinite. They are in none of the sums.
  std::size_t nonFinite = 0;
  /// Those of them where the two are not the same infinity, and not both NaN.
  std::size_t nonFiniteChanged = 0;
};

/// The runs are of one length. Places that count as `nonFinite` are set to 0 in both.
PairSums sumPair(std::span<float> original, std::span<float> other);

}  // namespace quantscope
