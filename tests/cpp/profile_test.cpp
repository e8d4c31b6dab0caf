#include "quantscope/analysis/profile.hpp"

#include <algorithm>
#include <functional>
#include <numbers>

#include "quantscope/analysis/generator.hpp"
#include "quantscope/schemes/quantized.hpp"
#include "support.hpp"

namespace quantscope::test {
namespace {

/// A profile, beside the same errors worked out from the whole decoded tensor.
struct Profiled {
  Profiled(const std::vector<float>& values, const Shape& shape, const char* scheme, std::optional<Index> focus = {})
      : profile(shape, {std::ranges::min(values), std::ranges::max(values)}, focus),
        quantized(quantize(values, shape, parseScheme(scheme))),
        decoded(dequantize(quantized)) {
    Comparison comparison(parseScheme(scheme), shape, {}, &profile);
    comparison.run(values);
    report = comparison.report();
    for (std::size_t i = 0; i < values.size(); ++i) errors.push_back(std::abs(decoded[i] - values[i]));
  }

  Profile profile;
  Quantized quantized;
  std::vector<float> decoded;
  std::vector<float> errors;
  Report report;
};

std::vector<float> descending(std::vector<float> values) {
  std::ranges::sort(values, std::greater());
  return values;
}

}  // namespace

TEST_CASE("the lesson's values follow its recipe and give its errors", "[profile]") {
  std::uint64_t state = 42;
  const auto uniform = [&] {
    state = state * 16807 % 2147483647;
    return static_cast<double>(state - 1) / 2147483646;
  };
  for (const float value : lessonValues(0)) {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    CHECK(value == static_cast<float>(0.3 * radius * std::cos(2 * std::numbers::pi * uniform())));
  }
  const std::vector<float> values = lessonValues(5);
  REQUIRE(values.size() == 60);
  CHECK(values[0] == 2.5F);
  CHECK(values[1] == 2.0F);
  CHECK(Profiled(values, {60}, "int8").report.rmse == Approx(0.005861).margin(5e-7));
  CHECK(Profiled(values, {60}, "int2").report.rmse == Approx(0.328278).margin(5e-7));
}

TEST_CASE("each distribution has its mean, spread and mean magnitude", "[profile]") {
  struct Expected {
    Distribution distribution;
    double mean;
    double square;
    double magnitude;
  };
  const auto expected =
      GENERATE(Expected{Distribution::normal, 0, 1, 0.7979}, Expected{Distribution::uniform, 0, 1, 0.866},
               Expected{Distribution::laplace, 0, 1, 0.7071}, Expected{Distribution::student, 0, 1, 0.7071},
               Expected{Distribution::relu, 0.3989, 0.5, 0.3989});
  constexpr std::size_t kCount = 100000;
  double mean = 0;
  double square = 0;
  double magnitude = 0;
  for (const double value : drawValues(expected.distribution, kCount, 7)) {
    mean += value / kCount;
    square += value * value / kCount;
    magnitude += std::abs(value) / kCount;
  }
  CHECK(mean == Approx(expected.mean).margin(0.01));
  CHECK(square == Approx(expected.square).margin(0.04));
  CHECK(magnitude == Approx(expected.magnitude).margin(0.01));
  CHECK(drawValues(expected.distribution, 9, 7) != drawValues(expected.distribution, 9, 8));
}

TEST_CASE("outliers take distinct places, and no more than there are", "[profile]") {
  const auto changed = [](Outliers::Kind kind, std::size_t count) {
    std::vector<float> values(std::size_t{6} * 10, 1);
    disturb(values, 10, {kind, count, 9, 3}, 0.5F);
    CHECK(std::ranges::count(values, 9.5F) + std::ranges::count(values, 1.5F) == 60);
    return std::ranges::count(values, 9.5F);
  };
  CHECK(changed(Outliers::Kind::values, 0) == 0);
  CHECK(changed(Outliers::Kind::values, 59) == 59);
  CHECK(changed(Outliers::Kind::rows, 2) == 20);
  CHECK(changed(Outliers::Kind::columns, 2) == 12);
  CHECK(changed(Outliers::Kind::rows, 99) == 60);
}

TEST_CASE("a profile's binned errors agree with every error", "[profile]") {
  const Shape shape = GENERATE(Shape{1}, Shape{160}, Shape{161}, Shape{3, 101, 131}, Shape{40001}, Shape{20000, 1});
  const char* scheme = GENERATE("int4", "uint3:axis=-1", "nf4", "adaptive:tol=0.05");
  CAPTURE(shape.toString(), scheme);
  const std::vector<float> values = Random(5).normal(shape.size());
  const Profiled run(values, shape, scheme);

  const std::vector<float> all = descending(run.errors);
  const std::vector<float> sorted = run.profile.sortedErrors();
  REQUIRE(sorted.size() == std::min(all.size(), Profile::kSortedPoints));
  CHECK(sorted[0] == all[0]);
  if (sorted.size() == all.size()) CHECK(sorted == all);
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    REQUIRE(sorted[i] == Approx(all[(all.size() - 1) * i / (sorted.size() - 1)]).epsilon(0.004));
  }

  const HeatMap& heat = run.profile.heatMap();
  CHECK(std::max(heat.rows, heat.columns) <= HeatMap::kMostCells);
  std::vector<float> errors(heat.rows * heat.columns);
  std::vector<float> magnitudes(errors.size());
  std::vector<float> widths(run.quantized.packed.widths.empty() ? 0 : errors.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Index row = i / shape.columns();
    const Index column = i % shape.columns();
    const std::size_t cell = row / heat.rowStep * heat.columns + column / heat.columnStep;
    errors.at(cell) = std::max(errors.at(cell), run.errors[i]);
    magnitudes[cell] = std::max(magnitudes[cell], std::abs(values[i]));
    if (widths.empty()) continue;
    widths[cell] =
        std::max<float>(widths[cell], run.quantized.packed.widths[row * ceilDiv(shape.columns(), 32) + column / 32]);
  }
  CHECK(heat.errors == errors);
  CHECK(heat.magnitudes == magnitudes);
  CHECK(heat.widths == widths);
  const auto cellOf = [&](std::size_t i) {
    return i / shape.columns() / heat.rowStep * heat.columns + i % shape.columns() / heat.columnStep;
  };
  for (std::size_t cell = 0; cell < errors.size(); ++cell) {
    const auto worstAt = static_cast<std::size_t>(heat.errorsAt.at(cell));
    const auto largestAt = static_cast<std::size_t>(heat.magnitudesAt.at(cell));
    REQUIRE((cellOf(worstAt) == cell && run.errors[worstAt] == errors[cell]));
    REQUIRE((cellOf(largestAt) == cell && std::abs(values[largestAt]) == magnitudes[cell]));
  }

  const std::vector<float> pairs = run.profile.errorsByValue();
  float worst = -1;
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    if (i > 0) REQUIRE(pairs[i - 2] < pairs[i]);
    bool occurs = false;
    for (std::size_t j = 0; j < values.size() && !occurs; ++j)
      occurs = values[j] == pairs[i] && run.errors[j] == pairs[i + 1];
    REQUIRE(occurs);
    worst = std::max(worst, pairs[i + 1]);
  }
  CHECK(worst == all[0]);
  CHECK(run.errors[run.profile.inspection().position] == all[0]);
}

TEST_CASE("a profile takes a range that is wider than f32, or has no width", "[profile]") {
  CHECK(Profiled({-3e38F, 0, 3e38F}, {3}, "int8").profile.errorsByValue().size() == 6);
  CHECK(Profiled({2, 2, 2}, {3}, "fp16").profile.errorsByValue() == std::vector<float>{2, 0});
  CHECK(Profiled(std::vector<float>(500), {500}, "int8").profile.sortedErrors() == std::vector<float>(160));
}

TEST_CASE("an inspection follows the block that holds the value", "[profile]") {
  struct Case {
    const char* scheme;
    Index first;
    std::size_t length;
  };
  // Position 20,090 is column 90 of the last row, in the second slab.
  const auto expected =
      GENERATE(Case{"int4", 20064, 32}, Case{"uint4:block=16", 20080, 16}, Case{"int4:block=44", 20088, 8},
               Case{"int4:axis=-1", 20064, 32}, Case{"int4:mode=minmax,block=8", 20088, 8});
  CAPTURE(expected.scheme);
  const Shape shape{201, 100};
  const std::vector<float> values = Random(6).normal(shape.size());
  const Profiled run(values, shape, expected.scheme, 20090);
  const Inspection& block = run.profile.inspection();
  const std::vector<std::int32_t> codes = codesOf(run.quantized);
  CHECK(block.first == expected.first);
  CHECK(block.grid.bits == 4);
  REQUIRE(block.values.size() == expected.length);
  for (std::size_t i = 0; i < block.values.size(); ++i) {
    CHECK(block.values[i] == values[block.first + i]);
    CHECK(block.codes[i] == codes[block.first + i]);
    CHECK(block.decoded[i] == run.decoded[block.first + i]);
    CHECK(std::abs(block.errors[i]) == run.errors[block.first + i]);
    CHECK(std::abs(block.scaled[i] - block.codes[i]) <= 0.5001F);
  }
}

TEST_CASE("scales are counted at a model's size", "[profile]") {
  const std::vector<float> values = Random(7).normal(64);
  const auto bits = [&](const char* scheme) { return bitsAtModelSize(Profiled(values, {2, 1, 32}, scheme).report); };
  CHECK(bits("int4") == Approx(4).margin(1e-5));
  CHECK(bits("int4:axis=0") == 4 + 32.0 / 4096);
  CHECK(bits("q4_0") == 4.5);
  CHECK(bits("int4:axis=2") == 20);
  CHECK(bits("adaptive:tol=100") == 2 + 72.0 / 32);
}

}  // namespace quantscope::test
