#pragma once

#include "quantscope/network/matrix.hpp"

namespace quantscope::network {

/// Writes x · weightsᵀ into the columns of `out` from `first` on, as 16-bit words wherever the values are even enough
/// (kernels/matmul/words.hpp). Weights of every type come as floats, so two models differ by their values alone.
void multiply(const Matrix& x, const Matrix& weights, Matrix& out, std::size_t first, Matrix& scratch);

}  // namespace quantscope::network
