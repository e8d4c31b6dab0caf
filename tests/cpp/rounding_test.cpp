
#include <numeric>

#include "matrices.hpp"
#include "quantscope/kernels/network/vectors.hpp"
#include "quantscope/rounding/feedback.hpp"
#include "quantscope/schemes/formats.hpp"

namespace quantscope::rounding {
namespace {

using kernels::Path;
using test::dotOf;
using test::matrixOf;
using test::onPath;
using test::Random;

constexpr std::size_t kChannels = 256, kRows = 8, kTokens = 160;

/// Every eighth channel is nearly the same, so errors can cancel.
Matrix correlatedInputs(std::size_t tokens, std::uint64_t seed) {
  Random random(seed);
  Matrix x = matrixOf(random.normal(tokens * kChannels, 0.1), kChannels);
  for (std::size_t token = 0; token < tokens; ++token) {
    const std::vector<float> shared = random.normal(8);
    for (std::size_t i = 0; i < kChannels; ++i) x[token][i] += shared[i % 8];
  }
  return x;
}

Feedback prepared(const Matrix& x, std::vector<float> weights = {}) {
  if (weights.empty()) weights.assign(x.rows(), 1);
  const std::array schemes = {parseScheme("q4_0"), parseScheme("nf4")};
  Feedback feedback(x.columns(), weights, false, schemes);
  feedback.inputs.run(x.all());
  for (std::size_t strip = 0; strip < feedback.factor.strips(); ++strip) feedback.measure(strip);
  for (std::size_t strip = 0; strip < feedback.factor.strips(); ++strip) feedback.factorise(strip);
  return feedback;
}

Quantized rounded(Feedback& feedback, const Scheme& scheme, const std::vector<float>& weights,
                  const Matrix& gaps = {}) {
  const Shape shape = {weights.size() / kChannels, kChannels};
  return {scheme, shape, feedback.encode(scheme, matrixOf(weights, kChannels), gaps)};
}

/// The squared difference between the products of two matrices with the inputs.
double outputError(const std::vector<float>& a, const std::vector<float>& b, const Matrix& x) {
  std::vector<float> difference(a.size());
  std::ranges::transform(a, b, difference.begin(), std::minus());
  double sum = 0;
  for (std::size_t first = 0; first < a.size(); first += kChannels) {
    for (std::size_t token = 0; token < x.rows(); ++token)
      sum += std::pow(dotOf(x[token], std::span(difference).subspan(first)), 2);
  }
  return sum;
}

}  // namespace

TEST_CASE("the kernels on vectors are the same on both paths, at every length", "[rounding]") {
  for (std::size_t length = 0; length < 20; ++length) {
    const std::vector<float> term = Random(length).normal(length + 1);
    const std::vector<float> start = Random(length + 50).normal(length + 1);
    const auto run = [&] {
      std::vector<float> values = start;
      kernels::active<kernels::Vectors>().addScaled(0.3F, term.data(), std::span(values).first(length));
      kernels::active<kernels::Vectors>().multiply(term.data(), std::span(values).first(length));
      return values;
    };
    const std::vector<float> values = run();
    for (std::size_t i = 0; i < length; ++i) REQUIRE(values[i] == (start[i] + 0.3F * term[i]) * term[i]);
    CHECK(values[length] == start[length]);
    CHECK(test::identical(values, onPath(Path::scalar, run)));
  }
}

TEST_CASE("a factor times its transpose is the matrix, and solves it", "[rounding]") {
  constexpr std::size_t kSize = 270;
  const auto entry = [](std::size_t i, std::size_t j) {
    return i == j ? 1 : 0.8 * std::pow(0.99, std::abs(1.0 * i - j));
  };
  Cholesky factor(kSize);
  const auto rowOf = [&](std::size_t i) {
    return factor.strip(i / Cholesky::kStripRows)[i % Cholesky::kStripRows].first(i + 1);
  };
  for (std::size_t i = 0; i < kSize; ++i) {
    for (std::size_t j = 0; j <= i; ++j) rowOf(i)[j] = static_cast<float>(entry(i, j));
  }
  for (std::size_t strip = 0; strip < factor.strips(); ++strip) factor.factorise(strip, 0.01F);
  double worst = 0;
  for (std::size_t i = 0; i < kSize; i += 7) {
    for (std::size_t j = 0; j <= i; ++j) worst = std::max(worst, std::abs(dotOf(rowOf(j), rowOf(i)) - entry(i, j)));
  }
  CHECK(worst < 1e-3);

  const std::vector<float> b = Random(1).normal(kSize);
  const Matrix x = matrixOf(b, kSize);
  factor.solve(x.view());
  factor.substituteBack(x.view());
  for (std::size_t i = 0; i < kSize; i += 7) {
    double sum = 0;
    for (std::size_t j = 0; j < kSize; ++j) sum -= x[0][j] * entry(i, j);
    REQUIRE(sum == Approx(b[i]).margin(0.02));
  }
}

TEST_CASE("feedback lowers the error on new inputs, in every format with grids", "[rounding]") {
  Feedback feedback = prepared(correlatedInputs(kTokens, 1));
  const Matrix unseen = correlatedInputs(24, 2);
  const std::vector<float> weights = Random(3).normal(kRows * kChannels);
  std::vector<std::string> notations = {
      "int4:block=32",           "uint3:axis=1", "uint4:flat=48,mode=minmax", "int5:tile=4x16",
      "int4:block=4x64,fit=mse", "fixed8:frac=4"};
  for (const Format& format : formats()) {
    if (format.bits > 0 && format.bits <= 9 && hasGrids(parseScheme(format.name))) notations.emplace_back(format.name);
  }
  REQUIRE(notations.size() > 40);
  for (const std::string& notation : notations) {
    CAPTURE(notation);
    const Scheme scheme = parseScheme(notation);
    const std::vector<float> plain = dequantize(quantize(weights, {kRows, kChannels}, scheme));
    const std::vector<float> fed = dequantize(rounded(feedback, scheme, weights));
    CHECK(outputError(weights, fed, unseen) < 0.4 * outputError(weights, plain, unseen));
  }
}

TEST_CASE("a grid is fitted to its weights as feedback has moved them", "[rounding]") {
  // Each channel of the first slice repeats a larger one of the last, whose weights are coarse and rounded first.
  const auto inputs = [](std::size_t tokens) {
    Matrix x = matrixOf(Random(tokens).normal(tokens * kChannels, 0.01), kChannels);
    const std::vector<float> shared = Random(tokens + 1).normal(tokens * 32);
    for (std::size_t i = 0; i < shared.size(); ++i) {
      x[i / 32][i % 32] = shared[i];
      x[i / 32][kChannels - 32 + i % 32] = 2 * shared[i];
    }
    return x;
  };
  Feedback feedback = prepared(inputs(kTokens));
  std::vector<float> weights = Random(3).normal(kRows * kChannels);
  for (std::size_t row = 0; row < kRows; ++row) std::fill_n(&weights[row * kChannels], 32, 0.0F);
  const Scheme scheme = parseScheme(GENERATE("q4_1", "int4:block=32", "uint4:flat=32,mode=affine"));
  const Matrix unseen = inputs(24);
  const double plain = outputError(weights, dequantize(quantize(weights, {kRows, kChannels}, scheme)), unseen);
  // Grids that were fitted to those zeros could make up for nothing.
  CHECK(outputError(weights, dequantize(rounded(feedback, scheme, weights)), unseen) < 0.1 * plain);
}

TEST_CASE("rows make up for each other where their gradients are alike", "[rounding]") {
  constexpr std::size_t kBlock = Outputs::kBlockRows, kAll = kBlock + kRows;
  const Matrix x = matrixOf(Random(1).normal(kTokens * kChannels), kChannels);
  Feedback feedback = prepared(x);
  const std::vector<float> weights = Random(3).normal(kAll * kChannels);
  // Every token's gradient is one direction, so only the errors' sum along it matters.
  std::vector<float> direction = Random(4).normal(kBlock);
  const auto length = static_cast<float>(std::sqrt(dotOf(direction, direction)));
  for (float& entry : direction) entry /= length;
  std::vector<float> moments(kBlock * kBlock);
  for (std::size_t i = 0; i < moments.size(); ++i) moments[i] = kTokens * direction[i / kBlock] * direction[i % kBlock];

  const Scheme scheme = parseScheme(GENERATE("q4_0", "q4_k", "uint4:axis=0,mode=affine"));
  const auto decodedWith = [&](std::span<const float> given) {
    return dequantize({scheme, {kAll, kChannels}, feedback.encode(scheme, matrixOf(weights, kChannels), {}, given)});
  };
  const auto costOf = [&](const std::vector<float>& decoded) {
    std::vector<float> sums(kChannels);
    for (std::size_t i = 0; i < kBlock * kChannels; ++i)
      sums[i % kChannels] += direction[i / kChannels] * (decoded[i] - weights[i]);
    return dotOf(sums, sums);
  };
  const std::vector<float> apart = decodedWith({});
  const std::vector<float> together = decodedWith(moments);
  CHECK(costOf(together) < 0.1 * costOf(apart));
  CHECK(std::equal(apart.begin() + kBlock * kChannels, apart.end(), together.begin() + kBlock * kChannels));
  CHECK(decodedWith(std::vector<float>(moments.size())) == apart);

  // The damping hides some of the saving, and more of it with few tokens.
  CHECK(Outputs(moments, kTokens).saving() == Approx(0.4).margin(0.1));
  for (float& moment : moments) moment *= 100;
  CHECK(Outputs(moments, 100 * kTokens).saving() == Approx(0.85).margin(0.1));
  CHECK(Outputs({}, kTokens).saving() == 0);
}

TEST_CASE("rows that are encoded apart give the same bytes, on both paths", "[rounding]") {
  const Matrix x = correlatedInputs(40, 1);
  const std::vector<float> weights = Random(3).normal(2 * kRows * kChannels);
  const Scheme scheme = parseScheme(GENERATE("q4_k", "q5_1:fit=mse", "int3:axis=0"));
  REQUIRE(encodesRowsApart(scheme, kChannels));
  const std::vector<float> gaps = Random(4).normal(2 * kRows * x.rows());
  const auto bytesOf = [&](std::size_t first, std::size_t rows) {
    Feedback feedback = prepared(x);
    const auto some = [&](const std::vector<float>& all, std::size_t columns) {
      return std::vector(all.data() + first * columns, all.data() + (first + rows) * columns);
    };
    return rounded(feedback, scheme, some(weights, kChannels), matrixOf(some(gaps, x.rows()), x.rows())).packed.data;
  };
  std::vector<std::uint8_t> joined = bytesOf(0, kRows);
  append(joined, bytesOf(kRows, kRows));
  CHECK(joined == onPath(Path::scalar, [&] { return bytesOf(0, 2 * kRows); }));
  for (const char* whole : {"int8", "int8:axis=1", "nvfp4", "int4:block=2x32", "nf4:flat=96", "int8:axis=0,tile=4x4"}) {
    CHECK_FALSE(encodesRowsApart(parseScheme(whole), kChannels));
  }
}

TEST_CASE("weights move towards closing the gaps in their outputs", "[rounding]") {
  const Matrix x = correlatedInputs(kTokens, 1);
  Feedback feedback = prepared(x);
  const std::vector<float> weights = Random(3).normal(kChannels);
  std::vector<float> wanted = weights;
  for (float& weight : wanted) weight += 0.05F;
  Matrix gaps;
  gaps.resize(1, kTokens);
  for (std::size_t token = 0; token < kTokens; ++token)
    gaps[0][token] = static_cast<float>(dotOf(x[token], wanted) - dotOf(x[token], weights));
  const std::vector<float> moved = dequantize(rounded(feedback, parseScheme("int12"), weights, gaps));
  CHECK(outputError(wanted, moved, x) < 0.3 * outputError(wanted, weights, x));
}

TEST_CASE("a token that does not matter has no say", "[rounding]") {
  const Matrix x = correlatedInputs(20, 1);
  std::vector<float> weights(20, 1);
  weights[0] = 0;
  const std::vector<float> before = prepared(x, weights).importance();
  x[0][5] = 1e4;
  CHECK(prepared(x, weights).importance() == before);
}

TEST_CASE("where inputs are unrelated, feedback costs little even with few tokens", "[rounding]") {
  const auto unrelated = [](std::size_t tokens) {
    return matrixOf(Random(tokens).normal(tokens * kChannels), kChannels);
  };
  const Matrix unseen = unrelated(64);
  const std::vector<float> weights = Random(3).normal(4 * kRows * kChannels);
  const Scheme scheme = parseScheme("int6:axis=0");
  const double plain = outputError(weights, dequantize(quantize(weights, {4 * kRows, kChannels}, scheme)), unseen);
  Feedback feedback = prepared(unrelated(GENERATE(32, 256, 512)));
  CHECK(outputError(weights, dequantize(rounded(feedback, scheme, weights)), unseen) < 1.15 * plain);
}

TEST_CASE("a large mean in the inputs costs little after feedback, as the importance says", "[rounding]") {
  const auto shifted = [](std::size_t tokens) {
    Matrix x = matrixOf(Random(tokens).normal(tokens * kChannels), kChannels);
    for (float& value : x.all()) value += 30;
    return x;
  };
  Feedback feedback = prepared(shifted(kTokens));
  const std::vector<float> importance = feedback.importance();
  CHECK(std::accumulate(importance.begin(), importance.end(), 0.0) < 0.03 * 900 * kTokens * kChannels);

  const Matrix unseen = shifted(24);
  const std::vector<float> weights = Random(3).normal(4 * kRows * kChannels);
  const Scheme scheme = parseScheme("int6:axis=0");
  const double plain = outputError(weights, dequantize(quantize(weights, {4 * kRows, kChannels}, scheme)), unseen);
  CHECK(outputError(weights, dequantize(rounded(feedback, scheme, weights)), unseen) < 0.02 * plain);
}

TEST_CASE("degenerate inputs give weights that are finite and near the original", "[rounding]") {
  const std::string kind =
      GENERATE("zeros", "two tokens", "equal channels", "dead channel", "huge", "tiny", "no weight");
  CAPTURE(kind);
  const Matrix x = correlatedInputs(kind == "two tokens" ? 2 : 30, 1);
  for (std::size_t i = 0; i < x.all().size(); ++i) {
    float& value = x.all()[i];
    if (kind == "zeros" || (kind == "dead channel" && i % kChannels == 7)) value = 0;
    if (kind == "equal channels") value = x[i / kChannels][0];
    if (kind == "huge" && i % kChannels < 2) value *= 1e30F;
    if (kind == "tiny") value *= 1e-38F;
  }
  Feedback feedback = prepared(x, std::vector<float>(x.rows(), kind == "no weight" ? 0 : 1));
  CHECK(std::ranges::all_of(feedback.importance(), [](float each) { return std::isfinite(each) && each >= 0; }));
  std::vector<float> weights = Random(3).normal(2 * kChannels);
  std::fill_n(weights.begin(), 64, 0.0F);
  const Matrix gaps = matrixOf(std::vector<float>(2 * x.rows()), x.rows());
  const std::vector<float> decoded = dequantize(rounded(feedback, parseScheme("q5_0"), weights, gaps));
  double error = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) error += std::pow(decoded[i] - weights[i], 2);
  CHECK(error < 0.02 * dotOf(weights, weights));
}

}  // namespace quantscope::rounding
