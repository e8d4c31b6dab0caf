#pragma once

#include "quantscope/network/matrix.hpp"
#include "quantscope/network/model.hpp"

namespace quantscope::network {

/// Turns each query and key by its position in its window.
void rotate(const Rotation& rotation, const Heads& heads, std::span<const Window> windows, Matrix& qkv);

/// For each head, softmax(scale × q · kᵀ) · v, in f32. With `reach`, a token sees only itself and reach − 1 before it.
void attend(const Heads& heads, std::size_t reach, std::span<const Window> windows, const Matrix& qkv, Matrix& out);

}  // namespace quantscope::network
