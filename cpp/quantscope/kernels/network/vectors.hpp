#pragma once

#include <span>

// Arithmetic on rows of floats, value by value.
namespace quantscope::kernels {

struct Vectors {
  /// sum += factor × term.
  void (*addScaled)(float factor, const float* term, std::span<float> sum);
  /// product ×= factors.
  void (*multiply)(const float* factors, std::span<float> product);
  /// to[column × toStride + row] = from[row × fromStride + column].
  void (*transpose)(const float* from, std::size_t fromStride, std::size_t rows, std::size_t columns, float* to,
                    std::size_t toStride);

  static const Vectors scalar;
  static const Vectors simd;
};

}  // namespace quantscope::kernels
