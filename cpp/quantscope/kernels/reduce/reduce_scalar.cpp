#include <array>
#include <cmath>

#include "quantscope/kernels/codec/runs.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"

namespace quantscope::kernels {
namespace {

/// A sum kept as two or four lanes, in the order that the SIMD kernels add.
class Sum {
 public:
  explicit Sum(std::size_t lanes = 2) : mask_(lanes - 1) {}
  void add(std::size_t position, double term) { lanes_[position & mask_] += term; }
  [[nodiscard]] double total() const { return (lanes_[0] + lanes_[1]) + (lanes_[2] + lanes_[3]); }

 private:
  std::size_t mask_;
  std::array<double, 4> lanes_{};
};

[[gnu::cold]] std::optional<Range> finiteRangeScalar(std::span<const float> values) {
  Range range;
  for (const float value : values) {
    if (!std::isfinite(value)) return {};
    range.include({value, value});
  }
  return range;
}

void widenScalar(std::span<const float> values, std::size_t run, Range* ranges) {
  forEachValue(values.size(), run,
               [&](std::size_t i, std::size_t group) { ranges[group].include({values[i], values[i]}); });
}

std::size_t countOutsideScalar(std::span<const float> values, std::size_t run, const Range* ranges) {
  std::size_t count = 0;
  forEachValue(values.size(), run, [&](std::size_t i, std::size_t group) {
    count += values[i] < ranges[group].min || values[i] > ranges[group].max ? 1 : 0;
  });
  return count;
}

ErrorSums errorsScalar(std::span<const float> original, const float* decoded) {
  double largest = 0;
  Sum absolute, squared, before, after;
  for (std::size_t i = 0; i < original.size(); ++i) {
    const double x = original[i];
    const double y = decoded[i];
    const double error = std::abs(x - y);
    largest = std::max(largest, error);
    absolute.add(i, error);
    squared.add(i, error * error);
    before.add(i, x * x);
    after.add(i, y * y);
  }
  return {largest, absolute.total(), squared.total(), before.total(), after.total()};
}

ErrorSums quickErrorsScalar(std::span<const float> original, const float* decoded) {
  float largest = 0;
  std::array<double, 4> totals{};
  for (std::size_t first = 0; first < original.size(); first += Reduce::kShortRun) {
    std::array<std::array<float, 4>, 4> sums{};
    for (std::size_t i = first; i < first + Reduce::kShortRun; ++i) {
      const float error = std::abs(original[i] - decoded[i]);
      const std::array terms{error, error * error, original[i] * original[i], decoded[i] * decoded[i]};
      largest = std::max(largest, error);
      for (std::size_t sum = 0; sum < 4; ++sum) sums[sum][i % 4] += terms[sum];
    }
    for (std::size_t sum = 0; sum < 4; ++sum)
      totals[sum] += (sums[sum][0] + sums[sum][2]) + (sums[sum][1] + sums[sum][3]);
  }
  return {largest, totals[0], totals[1], totals[2], totals[3]};
}

double squaredErrorScalar(std::span<const float> original, const float* decoded, const float* weights) {
  Sum sum;
  for (std::size_t i = 0; i < original.size(); ++i) {
    const double error = static_cast<double>(original[i]) - decoded[i];
    sum.add(i, error * error * (weights != nullptr ? weights[i] : 1.0F));
  }
  return sum.total();
}

Totals totalsScalar(std::span<const float> values) {
  Sum sum(4);
  for (std::size_t i = 0; i < values.size(); ++i) sum.add(i, values[i]);
  return {sum.total(), static_cast<std::size_t>(std::ranges::count(values, 0.0F))};
}

Moments momentsScalar(std::span<const float> values, double mean) {
  Sum second(4), fourth(4);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double square = (values[i] - mean) * (values[i] - mean);
    second.add(i, square);
    fourth.add(i, square * square);
  }
  return {second.total(), fourth.total()};
}

void histogramScalar(std::span<const float> values, double origin, double perUnit, std::span<std::uint32_t> counts) {
  const auto last = static_cast<double>(counts.size() - 1);
  for (const float x : values) {
    const double place = ((x - origin) * perUnit + kBinBias) - kBinBias;
    ++counts[static_cast<std::size_t>(place > 0 ? std::min(place, last) : 0)];
  }
}

void markCodesScalar(std::span<const std::int32_t> codes, std::span<std::uint8_t> seen) {
  const std::size_t mask = seen.size() - 1;
#pragma GCC unroll 8
  for (const std::int32_t code : codes) seen[static_cast<std::size_t>(code) & mask] = 1;
}

}  // namespace

const Reduce Reduce::scalar{finiteRangeScalar,  widenScalar,  countOutsideScalar, errorsScalar,    quickErrorsScalar,
                            squaredErrorScalar, totalsScalar, momentsScalar,      histogramScalar, markCodesScalar};

}  // namespace quantscope::kernels
