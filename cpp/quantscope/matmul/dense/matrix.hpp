#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "quantscope/shape.hpp"

namespace quantscope {

/// Some rows and columns of floats that lie elsewhere.
struct View {
  float* first = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;

  [[nodiscard]] std::span<float> operator[](std::size_t row) const { return {first + row * stride, columns}; }
  [[nodiscard]] View someRows(std::size_t from, std::size_t count) const {
    return {first + from * stride, count, columns, stride};
  }
  [[nodiscard]] View someColumns(std::size_t from, std::size_t count) const {
    return {first + from, rows, count, stride};
  }
};

/// Rows of floats. It keeps its memory when it shrinks, so that one can serve every layer.
class Matrix {
 public:
  /// The values are unspecified afterwards, unless there are no more of them than there have been.
  void resize(std::size_t rows, std::size_t columns) {
    const std::size_t size = toSize(Index{rows} * columns * sizeof(float)) / sizeof(float);
    if (size > capacity_) {
      lines_.reset();
      capacity_ = 0;
      lines_ = std::make_unique_for_overwrite<Line[]>((size + kLineValues - 1) / kLineValues);
      capacity_ = size;
    }
    rows_ = rows;
    columns_ = columns;
  }
  /// Resizes it, and fills it with zeros.
  void clear(std::size_t rows, std::size_t columns);
  void assign(View from);
  void assignTransposed(View from);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::span<float> all() const { return {values(), rows_ * columns_}; }
  [[nodiscard]] std::span<float> operator[](std::size_t row) const { return {values() + row * columns_, columns_}; }
  [[nodiscard]] View view() const { return {values(), rows_, columns_, columns_}; }

 private:
  static constexpr std::size_t kLineValues = 16;
  /// A cache line, which is also one panel's results for a row.
  struct alignas(64) Line {
    float values[kLineValues];
  };

  [[nodiscard]] float* values() const { return reinterpret_cast<float*>(lines_.get()); }

  std::unique_ptr<Line[]> lines_;
  std::size_t capacity_ = 0;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
};

double meanSquare(std::span<const float> row);
void transpose(View from, View to);
/// sum += factor × term.
void addScaled(float factor, View term, View sum);

}  // namespace quantscope
