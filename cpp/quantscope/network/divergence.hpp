#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "quantscope/matmul/dense/matrix.hpp"

namespace quantscope::network {

/// One model's predictions at some positions, summed up from its logits a stretch of the vocabulary at a time.
class Predictions {
 public:
  /// `targets` has the token that really comes after each position.
  explicit Predictions(std::vector<std::int32_t> targets);

  /// Takes `logits`, as those of the tokens from `first` on. With an `original`, which must just have taken the same
  /// tokens, they are overwritten.
  void add(std::size_t first, const Predictions* original = nullptr);

  /// Of the target.
  [[nodiscard]] double logProbability(std::size_t position) const;
  /// The likeliest token, or the lowest of several.
  [[nodiscard]] std::int32_t top(std::size_t position) const { return sums_[position].top; }
  /// Σ p × ln(p / q) in nats, where p is the original's probability and q this model's.
  [[nodiscard]] double divergenceFrom(const Predictions& original, std::size_t position) const;

  /// A row for each position.
  Matrix logits;

 private:
  struct Sums {
    float largest = -std::numeric_limits<float>::infinity();
    std::int32_t top = 0;
    float target = 0;
    double total = 0;    ///< Σ e^(logit − largest)
    double rescale = 0;  ///< What the last stretch multiplied the total by, in raising `largest`.
    double gap = 0;      ///< Σ e^(the original's logit − its largest) × (its logit − this one)
  };

  [[nodiscard]] double logTotal(std::size_t position) const;

  std::vector<std::int32_t> targets_;
  std::vector<Sums> sums_;
};

/// |b − a|² / |a|², or 0 if they are equal.
double relativeNoise(std::span<const float> a, std::span<const float> b);
/// It is 1 if they are equal, and 0 if only one is all zeros.
double cosineOf(std::span<const float> a, std::span<const float> b);

}  // namespace quantscope::network
