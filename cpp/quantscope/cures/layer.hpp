#pragma once

#include <vector>

#include "quantscope/matmul/dense/matrix.hpp"

// The lessons on cures: a made-up linear layer, and what each cure does to its error.
namespace quantscope::cures {

/// outputs = inputs · weightsᵀ. All three matrices have a column for each input channel.
struct Layer {
  Matrix weights;
  /// A row for each token. A cure may study the `sample`, and is judged on the `inputs`, which it has not seen.
  Matrix sample, inputs;
};

inline constexpr std::size_t kChannels = 64;

/// Normal weights and inputs with σ = 1, always from the same seeds. Any two input channels have the correlation
/// `likeness`, from 0 to 1. Three of them are then multiplied by `loudness`.
Layer madeUpLayer(float loudness, float likeness);

/// The largest magnitude in each column.
std::vector<float> columnPeaks(const Matrix& matrix);
/// The root mean square of each column.
std::vector<float> columnSizes(const Matrix& matrix);

}  // namespace quantscope::cures
