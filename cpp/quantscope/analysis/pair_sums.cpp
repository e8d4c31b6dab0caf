#include "quantscope/analysis/pair_sums.hpp"

#include <algorithm>
#include <cmath>

#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"

namespace quantscope {

PairSums sumPair(std::span<float> original, std::span<float> other) {
  const kernels::Reduce& reduce = kernels::active<kernels::Reduce>();
  PairSums out;
  kernels::ErrorSums sums = reduce.errors(original, other.data());
  if (!std::isfinite(sums.original + sums.decoded)) {
    for (std::size_t i = 0; i < original.size(); ++i) {
      if (std::isfinite(original[i]) && std::isfinite(other[i])) continue;
      ++out.nonFinite;
      if (original[i] != other[i] && !(std::isnan(original[i]) && std::isnan(other[i]))) ++out.nonFiniteChanged;
      original[i] = other[i] = 0;
    }
    sums = reduce.errors(original, other.data());
  }
  out.largest = sums.largest;
  out.squared = sums.squared;
  out.original = sums.original;
  out.other = sums.decoded;
  // Where one run is much the longer, the difference of the squares loses the digits that a cosine needs.
  constexpr double kLikeLength = 1e6;
  if (std::max(sums.original, sums.decoded) <= kLikeLength * std::min(sums.original, sums.decoded)) {
    out.product = (sums.original + sums.decoded - sums.squared) / 2;
  } else {
    for (std::size_t i = 0; i < original.size(); ++i) out.product += static_cast<double>(original[i]) * other[i];
  }
  return out;
}

}  // namespace quantscope
