#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "quantscope/matmul/weights.hpp"

namespace quantscope::matmul {

enum class Metric : std::uint8_t { dot, cosine };

/// Best first. Of equal scores, the lower index comes first.
struct Matches {
  std::vector<std::int32_t> indices;
  std::vector<float> scores;
};

/// The `count` rows that score highest against the query, or all of them if there are fewer. `wanted` is null, or has
/// a flag for each row. A cosine is within ±1, and 0 where either vector is zero.
Matches search(const Weights& weights, std::span<const float> query, std::size_t count, Metric metric,
               const std::uint8_t* wanted = nullptr);

}  // namespace quantscope::matmul
