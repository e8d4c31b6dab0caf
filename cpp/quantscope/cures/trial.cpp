#include "quantscope/cures/trial.hpp"

#include <algorithm>
#include <cmath>

#include "quantscope/kernels/matmul/scaling.hpp"
#include "quantscope/rounding/feedback.hpp"

namespace quantscope::cures {
namespace {

float dot(std::span<const float> a, std::span<const float> b) {
  return kernels::active<kernels::ScalingKernels>().dot(a.data(), b.data(), a.size());
}

double rootMeanSquare(const Matrix& matrix) {
  double sum = 0;
  for (std::size_t row = 0; row < matrix.rows(); ++row) sum += dot(matrix[row], matrix[row]);
  return std::sqrt(sum / static_cast<double>(matrix.all().size()));
}

/// In plain floats. Panels would add an error of its own to those that are measured.
Matrix product(const Matrix& inputs, const Matrix& weights) {
  Matrix outputs;
  outputs.resize(inputs.rows(), weights.rows());
  for (std::size_t token = 0; token < inputs.rows(); ++token) {
    for (std::size_t row = 0; row < weights.rows(); ++row) outputs[token][row] = dot(inputs[token], weights[row]);
  }
  return outputs;
}

Matrix minus(const Matrix& a, const Matrix& b) {
  Matrix difference;
  difference.assign(a.view());
  addScaled(-1, b.view(), difference.view());
  return difference;
}

Shape shapeOf(const Matrix& matrix) { return {matrix.rows(), matrix.columns()}; }

Matrix decoded(const Quantized& tensor, const Matrix& like) {
  Matrix matrix;
  matrix.resize(like.rows(), like.columns());
  std::ranges::copy(dequantize(tensor), matrix.all().begin());
  return matrix;
}

Matrix roundTrip(const Matrix& matrix, const Scheme& scheme, const Options& options = {}) {
  return decoded(quantize(matrix.all(), shapeOf(matrix), scheme, options), matrix);
}

Matrix roundWithPriority(const Layer& layer, const Rounding& how) {
  Options options;
  if (how.priority > 0) options.importance = columnSizes(layer.sample);
  for (float& size : options.importance) size = std::pow(size, 2 * how.priority);
  return roundTrip(layer.weights, how.weights, options);
}

Matrix roundWithFeedback(const Matrix& weights, const Scheme& scheme, rounding::Feedback& feedback) {
  for (std::size_t strip = 0; strip < feedback.factor.strips(); ++strip) feedback.measure(strip);
  for (std::size_t strip = 0; strip < feedback.factor.strips(); ++strip) feedback.factorise(strip);
  Matrix copy;
  copy.assign(weights.view());
  return decoded({scheme, shapeOf(weights), feedback.encode(scheme, copy, {})}, weights);
}

/// The outputs' RMSE as the columns of `errors` take effect, from the last in `order` to the first.
std::vector<float> growthOf(const Matrix& errors, const Matrix& inputs, std::span<const std::size_t> order) {
  Matrix channels;
  channels.assignTransposed(inputs.view());
  Matrix sums;
  sums.clear(errors.rows(), inputs.rows());
  std::vector<float> growth(order.size() + 1);
  for (std::size_t done = 1; done <= order.size(); ++done) {
    const std::size_t column = order[order.size() - done];
    for (std::size_t row = 0; row < errors.rows(); ++row) {
      kernels::active<kernels::Vectors>().addScaled(errors[row][column], channels[column].data(), sums[row]);
    }
    growth[done] = static_cast<float>(rootMeanSquare(sums));
  }
  return growth;
}

std::vector<float> sharesOf(std::vector<float> values, double whole) {
  for (float& value : values) value = static_cast<float>(value / whole);
  return values;
}

}  // namespace

Damage damageOf(const Layer& layer, const Rounding& rounding) {
  rounding::Feedback feedback(layer.sample.columns(), std::vector<float>(layer.sample.rows(), 1), false,
                              {&rounding.weights, 1});
  feedback.inputs.run(layer.sample.all());
  const Matrix weights = rounding.feedback ? roundWithFeedback(layer.weights, rounding.weights, feedback)
                                           : roundWithPriority(layer, rounding);
  const Matrix errors = minus(weights, layer.weights);
  const Matrix exact = product(layer.inputs, layer.weights);
  const double weightSize = rootMeanSquare(layer.weights);
  const double outputSize = rootMeanSquare(exact);
  const auto outputError = [&](const Matrix& x, const Matrix& w) {
    return rootMeanSquare(minus(product(x, w), exact)) / outputSize;
  };

  Damage damage;
  damage.weights = rootMeanSquare(errors) / weightSize;
  damage.byColumn = sharesOf(columnSizes(errors), weightSize);
  damage.growth = sharesOf(growthOf(errors, layer.inputs, feedback.inputs.order()), outputSize);
  damage.outputs = damage.fromWeights = damage.growth.back();
  if (rounding.inputs) {
    const Matrix inputs = roundTrip(layer.inputs, *rounding.inputs);
    damage.fromInputs = outputError(inputs, layer.weights);
    damage.outputs = outputError(inputs, weights);
  }
  return damage;
}

}  // namespace quantscope::cures
