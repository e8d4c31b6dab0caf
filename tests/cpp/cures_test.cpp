#include <bit>

#include "matrices.hpp"
#include "quantscope/cures/transforms.hpp"
#include "quantscope/cures/trial.hpp"
#include "quantscope/error.hpp"
#include "quantscope/schemes/quantized.hpp"

namespace quantscope::cures {
namespace {

using test::dotOf;
using test::matrixOf;
using test::valuesOf;

std::vector<double> outputsOf(const Matrix& inputs, const Matrix& weights) {
  std::vector<double> outputs;
  for (std::size_t token = 0; token < inputs.rows(); ++token) {
    for (std::size_t row = 0; row < weights.rows(); ++row) outputs.push_back(dotOf(inputs[token], weights[row]));
  }
  return outputs;
}

template <class T>
double relativeError(const std::vector<T>& exact, const std::vector<T>& rough) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    error += std::pow(rough[i] - exact[i], 2);
    size += std::pow(exact[i], 2);
  }
  return std::sqrt(error / size);
}

Matrix rounded(const Matrix& matrix, const Scheme& scheme) {
  return matrixOf(dequantize(quantize(matrix.all(), {matrix.rows(), matrix.columns()}, scheme)), matrix.columns());
}

Rounding weightsIn(const char* scheme) { return {.weights = parseScheme(scheme), .inputs = std::nullopt}; }

}  // namespace

TEST_CASE("the made-up layer has three loud channels, as alike as was asked", "[cures]") {
  const Layer layer = madeUpLayer(20, 0.6F);
  CHECK(valuesOf(layer.sample) != valuesOf(layer.inputs));
  for (const Matrix* tokens : {&layer.sample, &layer.inputs}) {
    const std::vector<float> sizes = columnSizes(*tokens);
    CHECK(std::ranges::count_if(sizes, [](float size) { return size == Approx(20).epsilon(0.2); }) == 3);
    CHECK(std::ranges::count_if(sizes, [](float size) { return size == Approx(1).epsilon(0.2); }) == kChannels - 3);
    Matrix channels;
    channels.assignTransposed(tokens->view());
    const double mean = dotOf(channels[0], channels[1]) / static_cast<double>(tokens->rows());
    CHECK(mean / (sizes[0] * sizes[1]) == Approx(0.6).margin(0.1));
  }
}

TEST_CASE("smoothing keeps the outputs, and moves the peaks to the weights", "[cures]") {
  const Layer before = madeUpLayer(20, 0);
  const std::vector<float> peaks = columnPeaks(before.sample);
  for (const float strength : {0.0F, 0.5F, 1.0F}) {
    Layer layer = madeUpLayer(20, 0);
    smooth(layer, strength);
    CHECK(relativeError(outputsOf(before.inputs, before.weights), outputsOf(layer.inputs, layer.weights)) < 1e-6);
    const std::vector<float> after = columnPeaks(layer.sample);
    for (std::size_t i = 0; i < kChannels; ++i) CHECK(after[i] == Approx(std::pow(peaks[i], 1 - strength)));
  }

  Layer silent = {matrixOf({1, 2}, 2), matrixOf({0, -4}, 2), matrixOf({3, 8}, 2)};
  smooth(silent, 0.5F);
  CHECK(valuesOf(silent.weights) == std::vector<float>{1, 4});
  CHECK(valuesOf(silent.inputs) == std::vector<float>{3, 4});
}

TEST_CASE("a rotation is the Hadamard matrix, and keeps the outputs", "[cures]") {
  const Layer before = madeUpLayer(20, 0);
  for (std::size_t size = 1; size <= kChannels; size *= 2) {
    Layer layer = madeUpLayer(20, 0);
    rotate(layer, size);
    CHECK(relativeError(outputsOf(before.inputs, before.weights), outputsOf(layer.inputs, layer.weights)) < 1e-6);
    for (std::size_t i = 0; i < kChannels; ++i) {
      double sum = 0;
      for (std::size_t j = 0; j < size; ++j) {
        sum += (std::popcount(i & j) % 2 == 0 ? 1 : -1) * before.sample[7][i / size * size + j];
      }
      CHECK(layer.sample[7][i] == Approx(sum / std::sqrt(size)).margin(1e-4));
    }
  }
  for (const std::size_t size : {0, 3, 128}) {
    Layer layer = madeUpLayer(1, 0);
    CHECK_THROWS_AS(rotate(layer, size), Error);
  }
}

TEST_CASE("the damage is that of the decoded matrices", "[cures]") {
  const Layer layer = madeUpLayer(10, 0.3F);
  const Rounding rounding = {.weights = parseScheme("int4:axis=0"), .inputs = parseScheme("int6")};
  const Matrix weights = rounded(layer.weights, rounding.weights);
  const Matrix inputs = rounded(layer.inputs, parseScheme("int6"));
  const std::vector<double> exact = outputsOf(layer.inputs, layer.weights);

  const Damage damage = damageOf(layer, rounding);
  CHECK(damage.weights == Approx(relativeError(valuesOf(layer.weights), valuesOf(weights))).epsilon(1e-4));
  CHECK(damage.outputs == Approx(relativeError(exact, outputsOf(inputs, weights))).epsilon(1e-4));
  CHECK(damage.fromWeights == Approx(relativeError(exact, outputsOf(layer.inputs, weights))).epsilon(1e-4));
  CHECK(damage.fromInputs == Approx(relativeError(exact, outputsOf(inputs, layer.weights))).epsilon(1e-4));
  CHECK(std::sqrt(dotOf(damage.byColumn, damage.byColumn) / kChannels) == Approx(damage.weights).epsilon(1e-4));
  REQUIRE(damage.growth.size() == kChannels + 1);
  CHECK(damage.growth[0] == 0);
  // The three loud channels come first.
  CHECK(damage.growth[3] > 0.8 * damage.fromWeights);
}

TEST_CASE("priority and feedback trade weight error for output error", "[cures]") {
  const auto check = [](const Layer& layer, const char* scheme, float priority, bool feedback) {
    Rounding rounding = weightsIn(scheme);
    const Damage plain = damageOf(layer, rounding);
    rounding.priority = priority;
    rounding.feedback = feedback;
    const Damage cured = damageOf(layer, rounding);
    CHECK(cured.weights > plain.weights);
    CHECK(cured.outputs < 0.75 * plain.outputs);
  };
  check(madeUpLayer(20, 0), "int4:axis=0,fit=mse", 1, false);
  check(madeUpLayer(1, 0.9F), "int4:axis=0", 0, true);
}

}  // namespace quantscope::cures
