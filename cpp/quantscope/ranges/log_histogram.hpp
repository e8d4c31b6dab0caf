#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "quantscope/ranges/search.hpp"

namespace quantscope {

/// Counts values by the top 16 bits of their ordered bit pattern (the "key"). Its memory is bounded, it needs no range
/// beforehand, the order of the values does not matter, and an outlier costs the rest no resolution.
class LogHistogram {
 public:
  /// Each power of two is cut into 2^mantissaBits bins, where mantissaBits is at most 7.
  explicit LogHistogram(int mantissaBits) : mantissaBits_(mantissaBits) {}

  void add(std::span<const float> values);
  void add(std::uint16_t key, double count);

  struct Bin {
    std::uint16_t key;
    double count;
    Range range;  ///< Of the values that it can hold. The bin of zero counts as exactly zero.
  };
  /// The bins that are not empty, ascending.
  [[nodiscard]] std::vector<Bin> bins() const;

 private:
  int mantissaBits_;
  std::array<std::uint16_t, 512> pages_{};  ///< For each sign and exponent, 1 + its place in counts_, or 0.
  std::vector<double> counts_;
};

/// The part of `full` that a fit chooses, taking values to be spread evenly within each bin.
Range fitHistogram(const LogHistogram& histogram, const Range& full, const Fit& fit, Coverage& coverage);

}  // namespace quantscope
