#pragma once

#include "quantscope/matmul/dense/matrix.hpp"
#include "quantscope/network/model.hpp"

namespace quantscope::network {

/// Turns each query and key by its position in its window. `backwards` gives the transpose, for gradients.
void rotate(const Rotation& rotation, const Heads& heads, std::span<const Window> windows, Matrix& qkv,
            bool backwards = false);

/// For each head, softmax(scale × q · kᵀ) · v, in f32. With `reach`, a token sees only itself and reach − 1 before it.
void attend(const Heads& heads, std::size_t reach, std::span<const Window> windows, const Matrix& qkv, Matrix& out);

/// The gradient of `qkv`, from that of attend's `out`.
void attendBackwards(const Heads& heads, std::size_t reach, std::span<const Window> windows, const Matrix& qkv,
                     const Matrix& outGradient, Matrix& gradient);

}  // namespace quantscope::network
