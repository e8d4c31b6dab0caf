#include "quantscope/cures/layer.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "quantscope/analysis/generator.hpp"

namespace quantscope::cures {
namespace {

constexpr std::size_t kOutputs = 64;
constexpr std::size_t kTokens = 256;
constexpr std::array<std::size_t, 3> kLoudChannels = {10, 29, 52};

Matrix normalRows(std::size_t rows, std::uint32_t seed) {
  Matrix matrix;
  matrix.resize(rows, kChannels);
  std::ranges::copy(drawValues(Distribution::normal, rows * kChannels, seed), matrix.all().begin());
  return matrix;
}

Matrix tokens(float loudness, float likeness, std::uint32_t seed) {
  Matrix matrix = normalRows(kTokens, seed);
  const std::vector<float> shared = drawValues(Distribution::normal, kTokens, seed + 1);
  for (std::size_t token = 0; token < kTokens; ++token) {
    for (float& value : matrix[token]) value = std::sqrt(1 - likeness) * value + std::sqrt(likeness) * shared[token];
    for (const std::size_t channel : kLoudChannels) matrix[token][channel] *= loudness;
  }
  return matrix;
}

}  // namespace

Layer madeUpLayer(float loudness, float likeness) {
  return {normalRows(kOutputs, 1), tokens(loudness, likeness, 2), tokens(loudness, likeness, 4)};
}

std::vector<float> columnPeaks(const Matrix& matrix) {
  std::vector<float> peaks(matrix.columns());
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    for (std::size_t i = 0; i < peaks.size(); ++i) peaks[i] = std::max(peaks[i], std::abs(matrix[row][i]));
  }
  return peaks;
}

std::vector<float> columnSizes(const Matrix& matrix) {
  std::vector<float> sizes(matrix.columns());
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] += matrix[row][i] * matrix[row][i];
  }
  for (float& size : sizes) size = std::sqrt(size / static_cast<float>(matrix.rows()));
  return sizes;
}

}  // namespace quantscope::cures
