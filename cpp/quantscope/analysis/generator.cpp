#include "quantscope/analysis/generator.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace quantscope {
namespace {

/// cos(2π × turns) for turns from 0 to 1, by its series. std::cos would add its tables for huge angles to the binary.
double cosineOfTurns(double turns) {
  const double angle = 2 * std::numbers::pi * (std::abs(turns - 0.5) - 0.25);
  double sum = 1;
  for (int n = 21; n > 1; n -= 2) sum = 1 - sum * (angle * angle / (n * (n - 1)));
  return angle * sum;
}

/// Park and Miller's minimal standard generator.
class Random {
 public:
  explicit Random(std::uint32_t seed) : state_(seed % kModulus == 0 ? kModulus / 3 : seed % kModulus) {}

  /// From 0 to below 1.
  double uniform() {
    state_ = state_ * 16807 % kModulus;
    return static_cast<double>(state_ - 1) / (kModulus - 1);
  }
  double exponential() { return -std::log(std::max(uniform(), 1.0 / kModulus)); }
  double normal() {
    const double radius = std::sqrt(2 * exponential());
    return radius * cosineOfTurns(uniform());
  }

  double draw(Distribution distribution) {
    if (distribution == Distribution::uniform) return (2 * uniform() - 1) * std::numbers::sqrt3;
    if (distribution == Distribution::laplace) {
      const double magnitude = exponential() / std::numbers::sqrt2;
      return uniform() < 0.5 ? -magnitude : magnitude;
    }
    const double value = normal();
    if (distribution == Distribution::relu) return std::max(value, 0.0);
    if (distribution == Distribution::normal) return value;
    const double first = exponential();
    return value / std::sqrt(first + exponential());
  }

 private:
  static constexpr std::uint64_t kModulus = 2147483647;
  std::uint64_t state_;
};

/// A small state gives a first draw near 0, which would make every tensor start with an outlier.
Random seeded(std::uint32_t seed) { return Random((seed + 1) * 2654435761U); }

std::vector<float> draw(Random random, Distribution distribution, std::size_t count, double sigma) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(sigma * random.draw(distribution));
  return values;
}

}  // namespace

std::vector<float> drawValues(Distribution distribution, std::size_t count, std::uint32_t seed) {
  return draw(seeded(seed), distribution, count, 1);
}

std::vector<float> lessonValues(double outlier) {
  std::vector<float> values = draw(Random(42), Distribution::normal, 60, 0.3);
  if (outlier > 0) {
    values[0] = static_cast<float>(0.5 * outlier);
    values[1] = static_cast<float>(0.4 * outlier);
  }
  return values;
}

void disturb(std::span<float> values, std::size_t columns, const Outliers& outliers, float shift) {
  if (values.empty()) return;
  using Kind = Outliers::Kind;
  // Place p is `length` values, `stride` apart, from p × length (rows) or from p (the others).
  const bool byRow = outliers.kind == Kind::rows;
  const std::size_t stride = outliers.kind == Kind::columns ? columns : 1;
  const std::size_t length = outliers.kind == Kind::values ? 1 : (byRow ? columns : values.size() / columns);
  const std::size_t places = values.size() / length;
  const std::size_t count = std::min(outliers.count, places);

  Random random = seeded(outliers.seed ^ 0x55555555U);
  for (std::size_t i = 0; i < count; ++i) {
    // One place in each of `count` equal stretches, so that no place is taken twice.
    const std::uint64_t from = std::uint64_t{places} * i / count;
    const std::uint64_t to = std::uint64_t{places} * (i + 1) / count;
    const auto place = static_cast<std::size_t>(from + static_cast<std::uint64_t>(random.uniform() * (to - from)));
    for (std::size_t j = 0; j < length; ++j) {
      float& value = values[place * (byRow ? length : 1) + j * stride];
      value = outliers.kind == Kind::values ? std::copysign(outliers.size, value) : value * outliers.size;
    }
  }
  if (shift == 0) return;
  for (float& value : values) value += shift;
}

}  // namespace quantscope
