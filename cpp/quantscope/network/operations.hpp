#pragma once

#include "quantscope/network/matrix.hpp"
#include "quantscope/network/model.hpp"

// The steps of a transformer that take each token by itself.
namespace quantscope::network {

void copy(const Matrix& from, Matrix& to);
void add(const Matrix& term, Matrix& sum);

/// Adds `bias` to those columns of each row, again and again if they are more.
void addBias(std::span<const float> bias, Columns columns, Matrix& x);

/// Divides each run of as many columns as there are gains by its RMS, and multiplies it by the gains.
void normalize(const Model& model, std::span<const float> gains, Columns columns, Matrix& x);

/// With `gated`, the first half of each row goes through the curve and multiplies the second, and the rows halve.
void activate(kernels::Curve curve, bool gated, Matrix& x);

/// One row for each window.
void pool(Pooling pooling, std::span<const Window> windows, const Matrix& x, Matrix& out);

}  // namespace quantscope::network
