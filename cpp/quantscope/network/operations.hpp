#pragma once

#include "quantscope/matmul/dense/matrix.hpp"
#include "quantscope/network/model.hpp"

// The steps of a transformer that take each token by itself.
namespace quantscope::network {

/// Adds `bias` to those columns of each row, again and again if they are more.
void addBias(std::span<const float> bias, Columns columns, Matrix& x);

/// A norm takes `mean` from a run, and multiplies it by `scale`.
struct Standardizing {
  float mean, scale;
};
Standardizing standardizing(const Model& model, std::span<const float> run);

/// Divides each run of as many columns as there are gains by its RMS, and multiplies it by the gains.
void normalize(const Model& model, std::span<const float> gains, Columns columns, Matrix& x);

/// With `gated`, the first half of each row goes through the curve and multiplies the second, and the rows halve.
void activate(kernels::Curve curve, bool gated, Matrix& x);

/// The rows of a window whose mean is its embedding.
Window pooledRows(Pooling pooling, Window window);

/// One row for each window.
void pool(Pooling pooling, std::span<const Window> windows, const Matrix& x, Matrix& out);

}  // namespace quantscope::network
