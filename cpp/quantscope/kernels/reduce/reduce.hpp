#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "quantscope/numeric/range.hpp"

namespace quantscope::kernels {

struct ErrorSums {
  double largest = 0;
  double absolute = 0;
  double squared = 0;
  double original = 0;  ///< Σx²
  double decoded = 0;   ///< Σy²
};

struct Totals {
  double sum = 0;
  std::size_t zeros = 0;
};

struct Moments {
  double second = 0;
  double fourth = 0;
};

/// Adding this rounds a place in a histogram to a multiple of 2^-32, so that a value on a bin's edge is not put below
/// it by the rounding of `perUnit`.
inline constexpr double kBinBias = 0x1p20;

/// Sums are in f64, where no power of an f32 that is used here overflows. So that both paths give the same bits, each
/// adds the values in two lanes by position (`totals` and `moments` in four), and then the lanes in pairs.
struct Reduce {
  static constexpr std::size_t kShortRun = 64;

  /// Nothing if a value is NaN or infinite. A zero bound may have either sign.
  std::optional<Range> (*finiteRange)(std::span<const float> values);
  /// Widens the range of each group, which changes after every `run` values. A zero bound may have either sign.
  void (*widen)(std::span<const float> values, std::size_t run, Range* ranges);
  /// How many values lie outside the range of their group.
  std::size_t (*countOutside)(std::span<const float> values, std::size_t run, const Range* ranges);
  ErrorSums (*errors)(std::span<const float> original, const float* decoded);
  /// The same in f32, in four lanes that are added into f64 after each kShortRun values. The length is a multiple of
  /// that. It is good to about seven digits, unless a square overflows or underflows.
  ErrorSums (*quickErrors)(std::span<const float> original, const float* decoded);
  /// Σ weight × (x − y)². Null weights are all 1.
  double (*squaredError)(std::span<const float> original, const float* decoded, const float* weights);
  Totals (*totals)(std::span<const float> values);
  Moments (*moments)(std::span<const float> values, double mean);
  /// Counts each value in bin ⌊(x − origin) × perUnit⌋, or in the nearest bin that there is.
  void (*histogram)(std::span<const float> values, double origin, double perUnit, std::span<std::uint32_t> counts);
  /// Sets seen[code & (size − 1)] to 1 for each code. The size is a power of two, and the other entries are 0 or 1.
  void (*markCodes)(std::span<const std::int32_t> codes, std::span<std::uint8_t> seen);

  [[nodiscard]] bool allFinite(std::span<const float> values) const { return finiteRange(values).has_value(); }

  static const Reduce scalar;
  static const Reduce simd;
};

}  // namespace quantscope::kernels
