#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// The curves of a transformer: softmax's exponential and the activation functions. They are good to about 2e-7.
namespace quantscope::kernels {

enum class Curve : std::uint8_t { silu, gelu, geluTanh, tanh };

struct Curves {
  /// Of at least one value.
  float (*largest)(std::span<const float> values);
  /// Writes e^((value − shift) × scale), but no less than e^−60, and returns their sum. It adds in four lanes by
  /// position.
  float (*exponentiate)(std::span<const float> values, float shift, float scale, float* out);
  void (*apply)(Curve curve, std::span<float> values);

  static const Curves scalar;
  static const Curves simd;
};

}  // namespace quantscope::kernels
