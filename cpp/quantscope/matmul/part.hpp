#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "quantscope/schemes/codec.hpp"

namespace quantscope::matmul {

/// An encoded [n, k] matrix. `open` gives a new reader each time, so the matrix need not be in this memory.
struct Source {
  Scheme scheme;
  Shape shape;
  std::function<std::unique_ptr<PackedReader>()> open;
  std::span<const std::int32_t> removed = {};  ///< Rows that hold nothing, in ascending order.
};

/// A matrix in the caller's memory.
template <class T>
struct Rows {
  T* data = nullptr;
  std::size_t count = 0;
  std::size_t columns = 0;
  Index first = 0;  ///< Where these rows start in a larger matrix, for messages.

  [[nodiscard]] T* row(std::size_t index) const { return data + index * columns; }
  [[nodiscard]] std::size_t size() const { return count * columns; }
};

/// Rows of results, `stride` values apart.
template <class T>
struct Results {
  T* first;
  std::size_t stride;

  [[nodiscard]] Results from(std::size_t row, std::size_t column) const {
    return {first + row * stride + column, stride};
  }
};

}  // namespace quantscope::matmul
