#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "quantscope/shape.hpp"

namespace quantscope::network {

/// Rows of floats. It keeps its memory when it shrinks, so that one can serve every layer.
class Matrix {
 public:
  /// The values are unspecified afterwards, unless there are no more of them than there have been.
  void resize(std::size_t rows, std::size_t columns) {
    const std::size_t size = toSize(Index{rows} * columns * sizeof(float)) / sizeof(float);
    if (size > capacity_) {
      values_.reset();
      capacity_ = 0;
      values_ = std::make_unique_for_overwrite<float[]>(size);
      capacity_ = size;
    }
    rows_ = rows;
    columns_ = columns;
  }

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::span<float> all() const { return {values_.get(), rows_ * columns_}; }
  [[nodiscard]] std::span<float> operator[](std::size_t row) const {
    return {values_.get() + row * columns_, columns_};
  }

 private:
  std::unique_ptr<float[]> values_;
  std::size_t capacity_ = 0;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
};

/// Some columns of every row.
struct Columns {
  std::size_t first;
  std::size_t count;

  [[nodiscard]] std::span<float> of(std::span<float> row) const { return row.subspan(first, count); }
};

/// Some rows, whose tokens see each other and no others.
struct Window {
  std::size_t first;
  std::size_t length;
};

}  // namespace quantscope::network
