#include "quantscope/kernels/reduce/reduce.hpp"

#include <limits>

#include "quantscope/analysis/stats.hpp"
#include "support.hpp"

using namespace quantscope;
using kernels::Reduce;

namespace {

constexpr float kLargest = std::numeric_limits<float>::max();
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

const Reduce& active() { return kernels::active<Reduce>(); }

/// Everything that the kernels give for these values, as one list.
std::vector<double> resultsOf(const Reduce& reduce, const std::vector<float>& x, const std::vector<float>& y,
                              double sigma) {
  const kernels::ErrorSums errors = reduce.errors(x, y.data());
  const kernels::Totals totals = reduce.totals(x);
  const kernels::Moments moments = reduce.moments(x, 0.1 * sigma);
  std::vector<double> results{errors.largest,
                              errors.absolute,
                              errors.squared,
                              errors.original,
                              errors.decoded,
                              totals.sum,
                              static_cast<double>(totals.zeros),
                              moments.second,
                              moments.fourth,
                              reduce.squaredError(x, y.data(), nullptr),
                              reduce.squaredError(x, y.data(), y.data())};
  for (const std::size_t bins : {1, 7, 64, 65}) {
    std::vector<std::uint32_t> counts(bins, 1);
    reduce.histogram(x, -sigma, static_cast<double>(bins) / (2 * sigma), counts);
    results.insert(results.end(), counts.begin(), counts.end());
  }
  for (const std::size_t run : {1, 3, 4, 9, 100}) {
    std::vector<Range> ranges(x.size() / run + 1);
    reduce.widen(x, run, ranges.data());
    for (const Range& range : ranges) results.insert(results.end(), {range.min + 0.0, range.max + 0.0});
    results.push_back(static_cast<double>(reduce.countOutside(y, run, ranges.data())));
  }
  return results;
}

Stats statsOf(const std::vector<float>& values, std::size_t bins) {
  StatsJob job({values.size()}, bins);
  job.run(values);
  return job.stats();
}

}  // namespace

TEST_CASE("reductions give the reference's bits at every length and size", "[reduce]") {
  test::Random random(3);
  for (std::size_t length = 0; length < 42; ++length) {
    for (const double sigma : {1.0, 1e-42, 1e37}) {
      std::vector<float> x = random.normal(length, sigma);
      for (const float special : {0.0F, -0.0F, kLargest, -kLargest}) {
        if (length > 0 && random.between(0, 2) == 0) x[random.bits() % length] = special;
      }
      const std::vector<float> y = random.normal(length, sigma);
      CAPTURE(length, sigma);
      CHECK(resultsOf(active(), x, y, sigma) == resultsOf(Reduce::scalar, x, y, sigma));
    }
  }
}

TEST_CASE("a NaN or an infinity is noticed at any position", "[reduce]") {
  for (std::size_t length = 1; length < 36; ++length) {
    CHECK(active().allFinite(std::vector<float>(length, -kLargest)));
    for (std::size_t at = 0; at < length; ++at) {
      std::vector<float> values(length, 1);
      values[at] = at % 2 == 0 ? kNan : -kInfinity;
      CHECK_FALSE(active().allFinite(values));
      values[at] = -values[at];
      CHECK_FALSE(active().allFinite(values));
    }
  }
}

TEST_CASE("checking values finds their range, whatever their signs", "[reduce]") {
  test::Random random(9);
  CHECK(active().finiteRange({}).value_or(Range{0, 0}).empty());
  for (std::size_t length = 1; length < 70; ++length) {
    for (const float mean : {-9.0F, 0.0F, 9.0F}) {
      std::vector<float> values = random.normal(length);
      for (float& value : values) value += mean;
      const Range range = active().finiteRange(values).value_or(Range{});
      CHECK(range.min == std::ranges::min(values));
      CHECK(range.max == std::ranges::max(values));
    }
  }
}

TEST_CASE("a new code is marked wherever it stands among those already seen", "[reduce]") {
  for (const std::size_t size : {256, 65536}) {
    for (std::int32_t code = -130; code < 260; ++code) {
      const std::size_t slot = static_cast<std::size_t>(code) % size;
      std::vector<std::int32_t> codes(50, code + 1);
      codes[slot % codes.size()] = code;
      std::vector<std::uint8_t> seen(size, 1);
      seen[slot] = 0;
      seen[(slot + 2) % size] = 0;
      active().markCodes(codes, seen);
      CHECK(seen[slot] == 1);
      CHECK(seen[(slot + 2) % size] == 0);
    }
  }
}

TEST_CASE("reductions give values worked out by hand", "[reduce]") {
  const std::vector<float> x{1, -2, 0, 4, 7};
  const std::vector<float> y{1, -1, 0, 4, 4};
  const std::vector<float> weights{5, 2, 5, 5, 0.5F};
  const kernels::ErrorSums errors = active().errors(x, y.data());
  CHECK(std::vector{errors.largest, errors.absolute, errors.squared, errors.original, errors.decoded} ==
        std::vector<double>{3, 4, 10, 70, 34});
  CHECK(active().squaredError(x, y.data(), weights.data()) == 6.5);

  const Stats stats = statsOf({1, kNan, -2, 0, 4, kInfinity, 7}, 3);
  CHECK(std::vector<double>{stats.min, stats.max, stats.mean} == std::vector<double>{-2, 7, 2});
  CHECK(stats.deviation == Approx(std::sqrt(10.0)));
  CHECK(stats.kurtosis == Approx(914.0 / 5 / 100 - 3));
  CHECK(stats.zeros == 1);
  CHECK(stats.nonFinite == 2);
  CHECK(std::vector<double>(stats.histogram.begin(), stats.histogram.end()) == std::vector<double>{2, 1, 2});
}

TEST_CASE("a value on a bin's edge counts in the bin above", "[reduce]") {
  // 49 × (1 / 49) is just under 1.
  std::vector<float> values(65);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = 49 * static_cast<float>(i);
  const Stats stats = statsOf(values, 64);
  for (std::size_t bin = 0; bin < 64; ++bin) CHECK(stats.histogram[bin] == (bin == 63 ? 2 : 1));
}

TEST_CASE("quick error sums equal their reference, and the f64 sums to six digits", "[reduce]") {
  test::Random random(11);
  const auto listed = [](const kernels::ErrorSums& sums) {
    return std::vector{sums.largest, sums.absolute, sums.squared, sums.original, sums.decoded};
  };
  for (std::size_t runs = 0; runs <= 5; ++runs) {
    const std::vector<float> x = random.normal(runs * Reduce::kShortRun);
    const std::vector<float> y = random.normal(x.size(), 3);
    const std::vector<double> quick = listed(active().quickErrors(x, y.data()));
    CHECK(quick == listed(Reduce::scalar.quickErrors(x, y.data())));
    CHECK_THAT(quick, Catch::Approx(listed(Reduce::scalar.errors(x, y.data()))).epsilon(1e-6));
  }
}
