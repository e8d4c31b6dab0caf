#include <algorithm>
#include <cmath>

#include "quantscope/kernels/reduce/channel_peaks.hpp"

namespace quantscope::kernels {
namespace {

float raisePeaks(std::span<const float> values, float* peaks) {
  float largest = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float magnitude = std::isfinite(values[i]) ? std::fabs(values[i]) : 0;
    peaks[i] = std::max(peaks[i], magnitude);
    largest = std::max(largest, magnitude);
  }
  return largest;
}

}  // namespace

const ChannelPeaks ChannelPeaks::scalar = {raisePeaks};

}  // namespace quantscope::kernels
