#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

// The inner loops of the GGUF codecs. They take 256 values at a time, as 8 groups of 32 or 16 groups of 16, and each
// group has its own grid: value ≈ offset + scale × level. A search gives each group a SIMD lane, so no sum crosses
// lanes and every path adds in the same order.
namespace quantscope::kernels {

inline constexpr std::size_t kBatchValues = 256;
using PerGroup = std::array<float, 16>;

/// Uneven whole-number levels within ±128. Entry ⌊2t⌋ + 256 of a table is for the level nearest to t.
struct Codebook {
  std::array<float, 512> nearestLevel;
  std::array<std::int8_t, 512> nearestCode;
  std::array<std::int8_t, 16> levels;
};

/// The levels of a format: the whole numbers from `lowest` to `highest`, stored plus `zeroPoint`, or a codebook's.
struct Levels {
  std::size_t groupValues = 32;
  float lowest = 0;
  float highest = 0;
  int zeroPoint = 0;
  const Codebook* codebook = nullptr;

  [[nodiscard]] std::size_t groups() const { return kBatchValues / groupValues; }
};

struct Grids {
  PerGroup scale{};
  PerGroup offset{};
};

/// Grids, with each group's weighted squared error.
struct Choice {
  Grids grids;
  PerGroup error{};
};

/// Values to encode, which are below 2^30 in size so that no sum overflows, and their weights, from 2^-24 to 1.
struct Batch {
  Levels levels;
  /// Value i of group g is at i × groups + g.
  alignas(16) std::array<float, kBatchValues> values{};
  alignas(16) std::array<float, kBatchValues> weights{};
  PerGroup min{};
  PerGroup max{};
  PerGroup peak{};  ///< The first value of the greatest size, with its sign.
  PerGroup totalWeight{};
  /// The offsets that the format can store. Both are 0 if it has none.
  float lowestOffset = 0;
  float highestOffset = 0;
};

/// Weighted sums over each group, of its levels q and its residuals r = value − offset − scale × q.
struct Moments {
  PerGroup q, qq, r, rq, rr;
};

/// A grid to start from, in terms of two anchors that each group has: scale = `scale` × span, and
/// offset = origin + `shift` × span.
struct Start {
  float scale = 0;
  float shift = 0;
};

/// The grids that a super-block can store: whole multiples of one unit for scales, and of another for offsets.
struct Lattice {
  float scaleUnit = 0;
  float offsetUnit = 0;
  float lowest = 0;  ///< Of a scale's multiplier. An offset's starts at 0.
  float highest = 0;
};

/// How many multipliers to try, around the ideal ones.
struct Reach {
  int scales = 1;
  int offsets = 1;  ///< For each scale.
};

/// code = trunc(t + bias), for t = (value − offset) × inverse, at most the highest code.
struct Truncation {
  PerGroup offset{};
  PerGroup inverse{};
  float bias = 0;
  float biasBelowZero = 0;  ///< In place of `bias`, where t < 0.
};

struct GroupKernels {
  /// Lays 256 values out in the batch, and finds each group's min, max and peak.
  void (*loadValues)(const float* values, Batch& batch);
  void (*loadWeights)(const float* weights, Batch& batch);

  /// Rounds to each start, refits its scale and offset by least squares, and keeps what improves on `best`.
  /// `anchors` holds each group's span as a scale and its origin as an offset.
  void (*fit)(const Batch& batch, const Grids& anchors, std::span<const Start> starts, Choice& best);

  /// Tries the grids of the lattice that lie around `ideal`, and keeps what improves on `best`.
  void (*snap)(const Batch& batch, const Grids& ideal, const Lattice& lattice, Reach reach, Choice& best);

  void (*measure)(const Batch& batch, const Grids& grids, Moments& out);

  /// The next three take 256 values and codes in their own order. `round` gives the code of the nearest level.
  void (*round)(const Levels& levels, const float* values, const Grids& grids, std::int8_t* codes);
  void (*truncate)(const Levels& levels, const float* values, const Truncation& rule, std::int8_t* codes);
  /// Decodes, and widens the codes. An offset of −0 changes nothing, not even a zero's sign.
  void (*expand)(const Levels& levels, const std::int8_t* codes, const Grids& grids, float* values, std::int32_t* wide);

  /// How many of `count` values lie outside the bounds. `count` is a multiple of 16.
  std::size_t (*countOutside)(const float* values, std::size_t count, float low, float high);

  static const GroupKernels scalar;
  static const GroupKernels simd;
};

}  // namespace quantscope::kernels
