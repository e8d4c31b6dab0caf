#pragma once

#include "quantscope/cures/layer.hpp"

// Changes to a layer that leave its exact outputs as they are, but not what rounding does to them.
namespace quantscope::cures {

/// Divides each input channel by its peak in the sample to the power `strength`, and multiplies its weights by the
/// same (Xiao et al., SmoothQuant; Lin et al., AWQ). At 0 nothing changes, and at 1 every channel of the sample has
/// the peak 1. A channel of zeros is left alone.
void smooth(Layer& layer, float strength);

/// Multiplies each run of `size` channels, of inputs and weights alike, by the orthonormal Hadamard matrix of
/// Sylvester's construction. `size` is a power of two that divides the number of channels.
void rotate(Layer& layer, std::size_t size);

}  // namespace quantscope::cures
