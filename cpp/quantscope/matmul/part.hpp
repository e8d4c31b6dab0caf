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

using RowSink = std::function<void(std::span<const float> values, std::span<const std::int32_t> codes)>;

/// Decodes a matrix and hands over each row whole, wherever the codec cuts its slabs.
void decodeRows(Codec& codec, PackedReader& in, const RowSink& sink);

/// Consecutive rows of weights that are stored alike.
class Part {
 public:
  virtual ~Part() = default;
  [[nodiscard]] virtual std::size_t rows() const = 0;
  [[nodiscard]] virtual std::size_t bytes() const = 0;

  /// Adds the source's rows and shows each to `check`, unless they need a part of their own. If anything throws, the
  /// part keeps the rows that it had.
  virtual bool append(const Source& source, const RowSink& check) = 0;

  /// Writes x · wᵀ. With `wanted`, a flag for each row of weights, it may skip those that are
  /// not.
  virtual void multiply(Rows<const float> x, Results<float> out, const std::uint8_t* wanted) const = 0;
};

}  // namespace quantscope::matmul
