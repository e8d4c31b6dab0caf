#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "quantscope/matmul/part.hpp"
#include "quantscope/numeric/fixed_point.hpp"

namespace quantscope::matmul {

/// What turns a layer's int32 sums into 8-bit codes: clamp(multiplier × (sum + bias) + zeroPoint, min, max).
struct Requantization {
  struct Channel {
    std::int32_t bias = 0;
    FixedMultiplier multiplier;
  };

  std::vector<Channel> channels;  ///< One for each column of the sums.
  int zeroPoint = 0;
  int min = -128;
  int max = 127;
};

/// Writes each code's low byte. A biased sum outside int32 is an error.
void requantize(Rows<const std::int32_t> sums, const Requantization& stage, std::span<std::uint8_t> out);

}  // namespace quantscope::matmul
