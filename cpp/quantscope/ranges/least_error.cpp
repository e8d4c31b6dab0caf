// fit=mse: a pattern search. Each pass tries some multiples of the best range so far, the first being the full range,
// so the result is never worse than the peak's.
#include <array>

#include "quantscope/ranges/search.hpp"

namespace quantscope {
namespace {

constexpr std::array kCoarse{1.0F, 0.97F, 0.94F, 0.91F, 0.88F, 0.85F, 0.81F, 0.77F, 0.72F, 0.66F,
                             0.6F, 0.52F, 0.44F, 0.36F, 0.28F, 0.2F,  0.14F, 0.09F, 0.05F, 0.025F};
constexpr std::array kMedium{0.3F, 0.6F, 0.8F, 0.88F, 0.94F, 1.06F, 1.13F, 1.25F};
constexpr std::array kFine{0.97F, 0.98F, 0.99F, 0.995F, 1.005F, 1.01F, 1.02F, 1.03F};

enum class End : std::uint8_t { both, upper, lower };

struct Pass {
  End end;
  std::span<const float> factors;
};

constexpr std::array<Pass, 3> kSymmetric{{{End::both, kCoarse}, {End::both, kMedium}, {End::both, kFine}}};
constexpr std::array<Pass, 7> kTwoSided{{{End::both, kCoarse},
                                         {End::upper, kCoarse},
                                         {End::lower, kCoarse},
                                         {End::upper, kMedium},
                                         {End::lower, kMedium},
                                         {End::upper, kFine},
                                         {End::lower, kFine}}};

class LeastError final : public RangeSearch {
 public:
  LeastError(std::span<Range> ranges, Coverage& coverage)
      : best_(ranges),
        coverage_(coverage),
        passes_(coverage.symmetric() ? std::span<const Pass>(kSymmetric) : kTwoSided),
        least_(ranges.size(), std::numeric_limits<double>::infinity()),
        errors_(toSize(Index{ranges.size()} * kCoarse.size())) {
    if (coverage.symmetric()) {
      for (Range& range : best_) range = {-range.peak(), range.peak()};
    }
    full_.assign(best_.begin(), best_.end());
  }

  void observe(std::size_t group, std::span<const float> values, std::span<const float> weights) override {
    constexpr std::size_t kCached = 2048;
    for (std::size_t at = 0; at < values.size(); at += kCached) {
      const std::size_t count = std::min(kCached, values.size() - at);
      for (std::size_t i = 0; i < passes_[0].factors.size(); ++i) {
        errors_[group * kCoarse.size() + i] += coverage_.squaredError(
            candidate(group, i), values.subspan(at, count), weights.empty() ? weights : weights.subspan(at, count));
      }
    }
  }

  bool endPass() override {
    for (std::size_t group = 0; group < best_.size(); ++group) {
      const auto errors = std::span(errors_).subspan(group * kCoarse.size(), passes_[0].factors.size());
      const auto least = std::ranges::min_element(errors);
      if (*least < least_[group] && !full_[group].empty()) {
        least_[group] = *least;
        best_[group] = candidate(group, least - errors.begin());
      }
      std::ranges::fill(errors, 0);
    }
    passes_ = passes_.subspan(1);
    return passes_.empty();
  }

 private:
  /// The best range, scaled about the end that stays, or else about zero or its middle.
  [[nodiscard]] Range candidate(std::size_t group, std::size_t index) const {
    const double factor = passes_[0].factors[index];
    if (factor == 1) return best_[group];
    const double low = best_[group].min;
    const double high = best_[group].max;
    double anchor = low <= 0 && high >= 0 ? 0 : (low + high) / 2;
    if (passes_[0].end != End::both) anchor = passes_[0].end == End::upper ? low : high;
    return {static_cast<float>(std::max<double>(anchor + (low - anchor) * factor, full_[group].min)),
            static_cast<float>(std::min<double>(anchor + (high - anchor) * factor, full_[group].max))};
  }

  std::span<Range> best_;
  std::vector<Range> full_;
  Coverage& coverage_;
  std::span<const Pass> passes_;
  std::vector<double> least_;
  std::vector<double> errors_;
};

}  // namespace

std::unique_ptr<RangeSearch> leastErrorSearch(std::span<Range> ranges, Coverage& coverage) {
  return std::make_unique<LeastError>(ranges, coverage);
}

}  // namespace quantscope
