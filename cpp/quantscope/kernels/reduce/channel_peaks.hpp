#pragma once

#include <span>

namespace quantscope::kernels {

struct ChannelPeaks {
  /// Raises each of `peaks` to the magnitude of the value at its index, and returns the largest magnitude of them all.
  /// NaN and infinity count as 0. `peaks` is as long as `values`, and holds magnitudes.
  float (*raise)(std::span<const float> values, float* peaks);

  static const ChannelPeaks scalar;
  static const ChannelPeaks simd;
};

}  // namespace quantscope::kernels
