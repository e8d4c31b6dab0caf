#pragma once

#include <cmath>
#include <cstdint>

namespace quantscope {

/// Where a tie goes: to the even neighbour, away from zero, or up. `zero` truncates.
enum class Rounding : std::uint8_t { even, away, up, zero };

inline float roundAs(Rounding rounding, float x) {
  // Adding a half first would round 0.49999997 to 1, so the exact distance to a neighbour decides.
  switch (rounding) {
    case Rounding::away: return std::trunc(x) + (std::abs(x - std::trunc(x)) >= 0.5F ? std::copysign(1.0F, x) : 0.0F);
    case Rounding::up: return std::nearbyint(x) + (x - std::nearbyint(x) == 0.5F ? 1.0F : 0.0F);
    case Rounding::zero: return std::trunc(x);
    default: return std::nearbyint(x);
  }
}

}  // namespace quantscope
