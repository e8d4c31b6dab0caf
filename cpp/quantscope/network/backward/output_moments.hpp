#pragma once

#include <vector>

#include "quantscope/matmul/dense/matrix.hpp"
#include "quantscope/network/model.hpp"

namespace quantscope::network {

/// What `rounding::Outputs` takes. Each window's part is a multiple of 2^-32, so parts add up exactly, in any order.
using OutputMoments = std::vector<double>;

/// For the whole blocks among the columns of `gradients`. `rowPowers` has each output's P, and `powers` each token's
/// Σ g² × P, as in `Gradients::Sensitivity`.
OutputMoments outputMoments(View gradients, std::span<const float> rowPowers, std::span<const float> powers,
                            std::span<const Window> windows);

}  // namespace quantscope::network
