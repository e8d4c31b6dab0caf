#pragma once

#include <cstdint>
#include <span>

#include "quantscope/matmul/weights.hpp"

namespace quantscope::matmul {

/// A cosine is within ±1, and 0 where either vector is zero. The last two are distances, and `hamming` is only for
/// weights in the binary format.
enum class Metric : std::uint8_t { dot, cosine, l2, hamming };

struct Search {
  std::size_t count;
  Metric metric = Metric::dot;
  const std::uint8_t* wanted = nullptr;  ///< Null, or a flag for each row.
  /// If there are any, these rows are scored in place of the wanted ones. They are in ascending order.
  std::span<const std::int32_t> candidates = {};
};

/// `count` places for each query, best first. Of equal scores, the lower index comes first. A place that no row fills
/// has the index −1.
struct Matches {
  std::int32_t* indices;
  float* scores;
};

/// A query's matches do not depend on the other queries, and its memory does not grow with the weights.
void search(const Weights& weights, Rows<const float> queries, const Search& request, Matches matches);

}  // namespace quantscope::matmul
