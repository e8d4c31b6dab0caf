#include <cmath>
#include <numbers>

#include "matrices.hpp"
#include "quantscope/matmul/dense/panels.hpp"
#include "quantscope/network/attention.hpp"
#include "quantscope/network/divergence.hpp"
#include "quantscope/network/operations.hpp"
#include "quantscope/network/schedule.hpp"

namespace quantscope::network {
namespace {

using kernels::Curve;
using kernels::Curves;
using kernels::Path;
using test::matrixOf;
using test::onPath;
using test::Random;
using test::valuesOf;

double exactly(Curve curve, double x) {
  if (curve == Curve::silu) return x / (1 + std::exp(-x));
  if (curve == Curve::gelu) return x * std::erfc(-x / std::numbers::sqrt2) / 2;
  if (curve == Curve::tanh) return std::tanh(x);
  return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
}

std::vector<double> logSoftmax(std::span<const float> logits) {
  const double largest = std::ranges::max(logits);
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - largest);
  std::vector<double> logs;
  for (const float logit : logits) logs.push_back(logit - largest - std::log(total));
  return logs;
}

/// The two sides of a product, each with one outlier.
struct WithOutliers {
  static constexpr std::size_t kRows = 21, kInputs = 300, kOutputs = 70;

  WithOutliers() {
    x[3][5] = 1e4;
    weights[40][280] = 1e3;
  }

  Random random{2};
  Matrix x = matrixOf(random.normal(kRows * kInputs), kInputs);
  Matrix weights = matrixOf(random.normal(kOutputs * kInputs), kInputs);
};

}  // namespace

TEST_CASE("each curve is accurate, and the same on both paths", "[network]") {
  std::vector<float> inputs = Random(1).normal(1001, 4);
  inputs.insert(inputs.end(), {0, 1e-20F, 70, -70, 1e4, -1e4});
  for (const Curve curve : {Curve::silu, Curve::gelu, Curve::geluTanh, Curve::tanh}) {
    const auto apply = [&] {
      std::vector<float> values = inputs;
      kernels::active<Curves>().apply(curve, values);
      return values;
    };
    const std::vector<float> values = apply();
    for (std::size_t i = 0; i < values.size(); ++i) {
      REQUIRE(values[i] == Approx(exactly(curve, inputs[i])).epsilon(1e-6).margin(1e-6));
    }
    CHECK(test::identical(values, onPath(Path::scalar, apply)));
  }
}

TEST_CASE("exponentials are accurate at every length, and the same on both paths", "[network]") {
  for (std::size_t length = 1; length < 20; ++length) {
    const std::vector<float> values = Random(length).normal(length, 16);
    const auto run = [&] {
      const Curves& curves = kernels::active<Curves>();
      std::vector<float> out(length + 1);
      out[length] = curves.exponentiate(values, curves.largest(values), 0.5F, out.data());
      return out;
    };
    const std::vector<float> out = run();
    double sum = 0;
    for (std::size_t i = 0; i < length; ++i) {
      sum += out[i];
      REQUIRE(out[i] == Approx(std::exp(0.5 * (values[i] - std::ranges::max(values)))).epsilon(5e-7));
    }
    CHECK(out[length] == Approx(sum).epsilon(1e-6));
    CHECK(test::identical(out, onPath(Path::scalar, run)));
  }
}

TEST_CASE("a transposed matrix has each value in its place, on both paths", "[network]") {
  for (const std::size_t rows : {1, 4, 16, 20, 37}) {
    for (const std::size_t columns : {3, 4, 24}) {
      const Matrix from = matrixOf(Random(rows).normal(rows * (columns + 1)), columns + 1);
      const auto run = [&] {
        Matrix to;
        to.assignTransposed(from.view().someColumns(1, columns));
        return valuesOf(to);
      };
      const std::vector<float> values = run();
      for (std::size_t i = 0; i < rows * columns; ++i) REQUIRE(values[i] == from[i % rows][1 + i / rows]);
      CHECK(test::identical(values, onPath(Path::scalar, run)));
    }
  }
}

TEST_CASE_METHOD(WithOutliers, "a linear layer fills its own columns, with or without outliers", "[network]") {
  const auto run = [&] {
    Matrix out = matrixOf(std::vector<float>(kRows * (kOutputs + 1), 7), kOutputs + 1);
    Panels().assign(weights.view()).multiply(x.view(), out.view().someColumns(1, kOutputs));
    return valuesOf(out);
  };
  const Matrix out = matrixOf(run(), kOutputs + 1);
  for (std::size_t i = 0; i < kRows * kOutputs; ++i) {
    double sum = 0;
    for (std::size_t j = 0; j < kInputs; ++j) sum += static_cast<double>(x[i / kOutputs][j]) * weights[i % kOutputs][j];
    REQUIRE(out[i / kOutputs][1 + i % kOutputs] == Approx(sum).margin(0.02));
    REQUIRE(out[i / kOutputs][0] == 7);
  }
  CHECK(test::identical(valuesOf(out), onPath(Path::scalar, run)));
}

TEST_CASE_METHOD(WithOutliers, "without guards, a product with outliers is precise beside its rows' lengths",
                 "[network]") {
  const auto run = [&] {
    Matrix out;
    out.resize(kRows, kOutputs);
    Panels(Panels::Precision::lengths).assign(weights.view()).multiply(x.view(), out.view());
    return valuesOf(out);
  };
  const std::vector<float> out = run();
  for (std::size_t i = 0; i < out.size(); ++i) {
    const std::span left = x[i / kOutputs];
    const std::span right = weights[i % kOutputs];
    const double lengths = std::sqrt(test::dotOf(left, left) * test::dotOf(right, right));
    REQUIRE(out[i] == Approx(test::dotOf(left, right)).margin(1e-4 * lengths));
  }
  CHECK(test::identical(out, onPath(Path::scalar, run)));
}

TEST_CASE("attention follows its definition, within each window", "[network]") {
  const bool causal = GENERATE(true, false);
  const std::size_t reach = causal ? GENERATE(0, 1, 5) : 0;
  const Heads heads = {4, 2, 20, 0.3F, causal};
  const Window windows[] = {{0, 35}, {35, 1}, {36, 16}};
  const Matrix qkv = matrixOf(Random(3).normal(52 * 8 * heads.size), 8 * heads.size);
  Matrix out;
  attend(heads, reach, windows, qkv, out);
  for (const auto [first, length] : windows) {
    for (std::size_t i = 0; i < length * heads.queries; ++i) {
      const std::size_t token = first + i / heads.queries;
      const std::size_t head = i % heads.queries;
      const std::size_t from = reach > 0 && token >= first + reach ? token + 1 - reach : first;
      std::vector<float> scores((causal ? token + 1 : first + length) - from);
      for (std::size_t j = 0; j < scores.size() * heads.size; ++j) {
        const float key = qkv[from + j / heads.size][(4 + head / 2) * heads.size + j % heads.size];
        scores[j / heads.size] += heads.scale * qkv[token][head * heads.size + j % heads.size] * key;
      }
      const std::vector<double> logs = logSoftmax(scores);
      for (std::size_t column = 0; column < heads.size; ++column) {
        double sum = 0;
        for (std::size_t j = 0; j < logs.size(); ++j)
          sum += std::exp(logs[j]) * qkv[from + j][(6 + head / 2) * heads.size + column];
        REQUIRE(out[token][head * heads.size + column] == Approx(sum).margin(1e-5));
      }
    }
  }
}

TEST_CASE("predictions summed in stretches are those of the whole vocabulary", "[network]") {
  constexpr std::size_t kTokens = 50;
  Random random(4);
  const Matrix ours = matrixOf(random.normal(3 * kTokens, 5), kTokens);
  Matrix theirs = matrixOf(random.normal(3 * kTokens, 0.5), kTokens);
  addScaled(1, ours.view(), theirs.view());
  for (float& logit : theirs.all()) logit -= 100;
  const std::vector<std::int32_t> targets = {0, 21, 49};
  Predictions original(targets), other(targets), same(targets);
  for (std::size_t first = 0; first < kTokens; first += 21) {
    const Columns stretch = {first, std::min<std::size_t>(21, kTokens - first)};
    for (Predictions* each : {&original, &other, &same}) {
      each->logits.resize(3, stretch.count);
      for (std::size_t row = 0; row < 3; ++row)
        std::ranges::copy(stretch.of((each == &other ? theirs : ours)[row]), each->logits[row].begin());
      each->add(first, each == &original ? nullptr : &original);
    }
  }
  for (std::size_t row = 0; row < 3; ++row) {
    const std::vector<double> p = logSoftmax(ours[row]);
    const std::vector<double> q = logSoftmax(theirs[row]);
    double divergence = 0;
    for (std::size_t token = 0; token < kTokens; ++token) divergence += std::exp(p[token]) * (p[token] - q[token]);
    CHECK(other.divergenceFrom(original, row) == Approx(divergence).margin(2e-5));
    CHECK(same.divergenceFrom(original, row) == 0);
    CHECK(other.logProbability(row) == Approx(q[targets[row]]).margin(1e-6));
    CHECK(other.top(row) == std::ranges::max_element(q) - q.begin());
  }
}

TEST_CASE("a schedule waits for each slice, however it is cut", "[network]") {
  Schedule schedule;
  std::vector<float> seen;
  schedule.then([&] { seen.push_back(-1); });
  schedule.with({0, "w", 4, 2, 2}, 3, [&](const Matrix& weights) { seen.push_back(weights[1][0]); });
  schedule.with({1, "v", 0, 1, 1}, 1, [&](const Matrix& weights) { seen.push_back(weights[0][0]); });
  CHECK(schedule.advance()->first == 4);
  schedule.push(std::vector<float>{1});
  CHECK(schedule.fraction() == 0);
  schedule.push(std::vector<float>{2, 3, 4});
  CHECK(schedule.fraction() == 0.75);
  CHECK(schedule.advance()->name == "v");
  CHECK_THROWS_WITH(schedule.push(std::vector<float>{5, 6}), Catch::Contains("Too many"));
  schedule.push(std::vector<float>{5});
  CHECK(schedule.advance() == nullptr);
  CHECK(seen == std::vector<float>{-1, 3, 5});
}

}  // namespace quantscope::network
