#include "quantscope/cures/transforms.hpp"

#include <bit>
#include <cmath>

#include "quantscope/error.hpp"

namespace quantscope::cures {
namespace {

void scaleColumn(const Matrix& matrix, std::size_t column, float factor) {
  for (std::size_t row = 0; row < matrix.rows(); ++row) matrix[row][column] *= factor;
}

/// The fast Walsh–Hadamard transform of each run of `size` values.
void hadamard(std::span<float> values, std::size_t size) {
  for (std::size_t half = 1; half < size; half *= 2) {
    for (std::size_t first = 0; first < values.size(); first += 2 * half) {
      for (std::size_t i = first; i < first + half; ++i) {
        const float sum = values[i] + values[i + half];
        values[i + half] = values[i] - values[i + half];
        values[i] = sum;
      }
    }
  }
  const float root = std::sqrt(static_cast<float>(size));
  for (float& value : values) value /= root;
}

}  // namespace

void smooth(Layer& layer, float strength) {
  const std::vector<float> peaks = columnPeaks(layer.sample);
  for (std::size_t channel = 0; channel < peaks.size(); ++channel) {
    if (peaks[channel] == 0) continue;
    const float factor = std::pow(peaks[channel], strength);
    scaleColumn(layer.weights, channel, factor);
    scaleColumn(layer.sample, channel, 1 / factor);
    scaleColumn(layer.inputs, channel, 1 / factor);
  }
}

void rotate(Layer& layer, std::size_t size) {
  const std::size_t channels = layer.weights.columns();
  if (!std::has_single_bit(size) || channels % size != 0) {
    fail(ErrorCode::invalidArgument,
         {"A rotation takes a power of two that divides ", channels, " channels, but got ", size});
  }
  for (const Matrix* matrix : {&layer.weights, &layer.sample, &layer.inputs}) hadamard(matrix->all(), size);
}

}  // namespace quantscope::cures
