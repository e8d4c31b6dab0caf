#pragma once

#include <vector>

#include "quantscope/analysis/comparison.hpp"

namespace quantscope {

/// A few neighbouring values of one row, followed through every step of their encoding.
struct Inspection {
  static constexpr Index kMostValues = 32;

  Index position = 0;  ///< The value that was asked for.
  Index first = 0;     ///< The flat position of values[0].
  Grid grid;           ///< Of the value that was asked for.
  std::vector<float> values;
  std::vector<float> scales;
  std::vector<float> scaled;  ///< (value − offset) / scale + zeroPoint: what was rounded.
  std::vector<std::int32_t> codes;
  std::vector<float> decoded;
  std::vector<float> errors;  ///< decoded − value
};

/// The values that share a grid with the one at `position`, which must be in the slab, within its aligned run of
/// kMostValues columns. Where no neighbour shares it, as with a scale for each column, the whole run.
Inspection inspect(const RoundTrip& trip, Index position);

}  // namespace quantscope
