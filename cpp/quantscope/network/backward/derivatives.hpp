#pragma once

#include "quantscope/matmul/dense/matrix.hpp"
#include "quantscope/network/model.hpp"

// The steps of operations.hpp in reverse. Each is given the step's input `x`, and turns the gradient of the step's
// result into that of its input.
namespace quantscope::network {

void normalizeBackwards(const Model& model, std::span<const float> gains, Columns columns, const Matrix& x,
                        Matrix& gradient);

/// It overwrites `x`.
void activateBackwards(kernels::Curve curve, bool gated, Matrix& x, Matrix& gradient);

/// From the gradient of each window's row.
void poolBackwards(Pooling pooling, std::span<const Window> windows, const Matrix& pooledGradient, Matrix& gradient);

}  // namespace quantscope::network
