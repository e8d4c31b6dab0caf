#pragma once

#include <algorithm>
#include <limits>

namespace quantscope {

/// A closed interval. It starts empty.
struct Range {
  float min = std::numeric_limits<float>::infinity();
  float max = -std::numeric_limits<float>::infinity();

  [[nodiscard]] bool empty() const { return min > max; }
  [[nodiscard]] float peak() const { return empty() ? 0.0F : std::max(-min, max); }
  void include(const Range& other) {
    min = std::min(min, other.min);
    max = std::max(max, other.max);
  }
};

}  // namespace quantscope
