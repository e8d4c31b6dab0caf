#pragma once

#include <span>

// Arithmetic on rows of floats, value by value.
namespace quantscope::kernels {

struct Vectors {
  /// sum += factor × term.
  void (*addScaled)(float factor, const float* term, std::span<float> sum);
  /// product ×= factors.
  void (*multiply)(const float* factors, std::span<float> product);

  static const Vectors scalar;
  static const Vectors simd;
};

}  // namespace quantscope::kernels
