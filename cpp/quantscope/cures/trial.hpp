#pragma once

#include <optional>

#include "quantscope/cures/layer.hpp"
#include "quantscope/schemes/scheme.hpp"

namespace quantscope::cures {

/// How a layer is quantized.
struct Rounding {
  Scheme weights;
  /// Without it, the inputs stay exact.
  std::optional<Scheme> inputs;
  /// A column's importance is its channel's mean square in the sample, to this power. It needs a scheme that searches.
  float priority = 0;
  /// Rounds with rounding::Feedback, which sets the importance itself. It needs a scheme that `hasGrids`.
  bool feedback = false;
};

/// Each error of the weights or the outputs is an RMSE, as a share of the root mean square of the exact values.
struct Damage {
  double weights = 0;
  double outputs = 0;
  /// Of the outputs, if only the weights were rounded, or only the inputs.
  double fromWeights = 0;
  double fromInputs = 0;
  /// Of the weights in each column, as a share of the whole matrix's root mean square.
  std::vector<float> byColumn;
  /// Of the outputs, with exact inputs, once 0, 1, … and all of the columns are rounded. The columns are taken in the
  /// order in which feedback rounds them, with or without it.
  std::vector<float> growth;
};

/// Really encodes and decodes the layer's matrices, and multiplies them. The exact outputs must not all be zero.
Damage damageOf(const Layer& layer, const Rounding& rounding);

}  // namespace quantscope::cures
