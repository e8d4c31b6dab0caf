// fit=pN: exact order statistics without keeping the values. Each pass counts one more digit of the bit patterns that
// share the digits found so far (radix selection). Between two ranks it interpolates, as NumPy does.
#include <bit>
#include <cmath>

#include "quantscope/numeric/ordered_bits.hpp"
#include "quantscope/ranges/search.hpp"

namespace quantscope {
namespace {

class Percentile final : public RangeSearch {
 public:
  Percentile(std::span<Range> ranges, double percentile, bool symmetric, Index groupSize)
      : ranges_(ranges),
        percentile_(percentile),
        symmetric_(symmetric),
        perGroup_(symmetric ? 2 : 4),
        digitBits_(std::clamp(64 - std::countl_zero(groupSize / 32), 3, 11)),
        sizes_(ranges.size()),
        targets_(toSize(Index{ranges.size()} * perGroup_)),
        counts_(toSize(Index{targets_.size()} << digitBits_)) {}

  void observe(std::size_t group, std::span<const float> values, std::span<const float> /*weights*/) override {
    if (unknownBits_ == 32) sizes_[group] += values.size();
    const int shift = nextUnknownBits();
    for (std::size_t target = group * perGroup_; target < (group + 1) * perGroup_; ++target) {
      const std::span<Index> counts = countsOf(target);
      const std::uint32_t lowest = targets_[target].lowest;
      const std::uint32_t reach = ~0U >> (32 - unknownBits_);
      for (const float x : values) {
        const std::uint32_t above = orderedBits(symmetric_ ? std::abs(x) : x) - lowest;
        if (above <= reach) ++counts[above >> shift];
      }
    }
  }

  bool endPass() override {
    for (std::size_t index = 0; index < targets_.size(); ++index) {
      Target& target = targets_[index];
      if (unknownBits_ == 32)
        target.rank = static_cast<Index>(index % 2 == 0 ? std::floor(position(index)) : std::ceil(position(index)));
      const std::span<Index> counts = countsOf(index);
      std::uint32_t digit = 0;
      for (; digit + 1 < counts.size() && target.rank >= counts[digit]; ++digit) target.rank -= counts[digit];
      target.lowest += digit << nextUnknownBits();
      std::ranges::fill(counts, 0);
    }
    unknownBits_ = nextUnknownBits();
    if (unknownBits_ > 0) return false;
    for (std::size_t group = 0; group < ranges_.size(); ++group) {
      if (sizes_[group] == 0) continue;
      const float upper = bound(group * perGroup_);
      ranges_[group] = unlessCollapsed({symmetric_ ? -upper : bound(group * perGroup_ + 2), upper}, ranges_[group]);
    }
    return true;
  }

 private:
  /// A group's targets are the ranks on either side of its upper bound, then those of its lower bound.
  struct Target {
    Index rank = 0;            ///< Among the values that share the known digits.
    std::uint32_t lowest = 0;  ///< The known digits, followed by zeros.
  };

  [[nodiscard]] int nextUnknownBits() const { return std::max(unknownBits_ - digitBits_, 0); }
  std::span<Index> countsOf(std::size_t target) {
    return std::span(counts_).subspan(target << digitBits_, std::size_t{1} << digitBits_);
  }

  [[nodiscard]] double position(std::size_t target) const {
    const double twoSided = target % perGroup_ < 2 ? upperShare(percentile_) : lowerShare(percentile_);
    return (symmetric_ ? percentile_ / 100 : twoSided) *
           static_cast<double>(std::max<Index>(sizes_[target / perGroup_], 1) - 1);
  }

  [[nodiscard]] float bound(std::size_t target) const {
    const double below = fromOrderedBits(targets_[target].lowest);
    const double above = fromOrderedBits(targets_[target + 1].lowest);
    return static_cast<float>(below + (above - below) * (position(target) - std::floor(position(target))));
  }

  std::span<Range> ranges_;
  double percentile_;
  bool symmetric_;
  std::size_t perGroup_;
  int digitBits_;
  int unknownBits_ = 32;
  std::vector<Index> sizes_;
  std::vector<Target> targets_;
  std::vector<Index> counts_;
};

}  // namespace

std::unique_ptr<RangeSearch> percentileSearch(std::span<Range> ranges, double percentile, bool symmetric,
                                              Index groupSize) {
  return std::make_unique<Percentile>(ranges, percentile, symmetric, groupSize);
}

}  // namespace quantscope
