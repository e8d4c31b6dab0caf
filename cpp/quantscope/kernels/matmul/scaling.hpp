#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "quantscope/kernels/matmul/dots.hpp"
#include "quantscope/numeric/float_type.hpp"

// The steps on either side of the integer dot products: activations into codes, and sums back into results. The SIMD
// kernels round as the references do, so the results are the same to the bit.
namespace quantscope::kernels {

/// How the parameters of a super-block's 256 columns lie in a panel, in as many bytes as its blocks give them: the f16
/// units of the scales and of any mins, and then a multiplier for each group's scale and for each group's min.
///
/// Multipliers of 8 bits are signed bytes. Narrower ones count from `lowest`: first come their low nibbles, two
/// multipliers to a line, and then any two further bits, four to a line.
struct SuperFormat {
  std::size_t groups = 0;
  std::size_t bits = 0;  ///< 4, 6 or 8.
  int lowest = 0;
  bool hasMins = false;
  float centre = 0;  ///< What has been taken from the codes, where there are mins.

  [[nodiscard]] std::size_t multipliers() const { return hasMins ? 2 * groups : groups; }
  /// How far any multiplier can be shifted left within a signed byte.
  [[nodiscard]] int headroom() const { return (lowest < 0 ? 8 : 7) - static_cast<int>(bits); }
  [[nodiscard]] std::size_t multipliersAt() const { return (hasMins ? 2 : 1) * sizeof(Lanes<std::uint16_t>); }
  [[nodiscard]] std::size_t bytes() const { return multipliersAt() + multipliers() * kPanelRows * bits / 8; }
  [[nodiscard]] std::size_t lowAt(std::size_t index) const {
    return multipliersAt() + (bits == 8 ? index : index / 2) * kPanelRows;
  }
  [[nodiscard]] std::size_t highAt(std::size_t index) const { return lowAt(multipliers()) + index / 4 * kPanelRows; }

  [[nodiscard]] int get(const std::uint8_t* block, std::size_t index, std::size_t lane) const;
  void put(std::uint8_t* block, std::size_t index, std::size_t lane, int multiplier) const;
};

/// In SIMD, gives each multiplier × 2^`format.headroom()`: in `room`, unless the block has them so.
const Lanes<std::int8_t>* unpackMultipliers(const SuperFormat& format, const std::uint8_t* block,
                                            Lanes<std::int8_t>* room);

/// weight = scale × (code − zero) + offset, each with a value for every group of a panel.
struct PanelGrids {
  const Lanes<float>* scales;
  const Lanes<float>* zeros;    ///< Null for none.
  const Lanes<float>* offsets;  ///< Null for none.
};

/// The scale that takes a peak to `limit`. Unless it is zero it is a normal number, so its inverse is finite.
inline float activationScale(float peak, float limit) {
  return peak == 0 ? 0 : std::max(peak / limit, std::numeric_limits<float>::min());
}

/// Adding this to a float below 2^22 rounds it to even, and leaves the integer in the low bits.
inline constexpr float kRoundingBias = 0x1.8p23F;

inline std::int32_t roundedToEven(float value) {
  return std::bit_cast<std::int32_t>(value + kRoundingBias) - std::bit_cast<std::int32_t>(kRoundingBias);
}

struct ScalingKernels {
  /// Fills a chunk from `length` values, with each segment's peak at ±limit.
  void (*quantize)(const float* values, std::size_t length, std::size_t segment, float limit, ActivationChunk& out);
  /// Fills a chunk, as one segment, with the codes (byte ^ flip) − zero.
  void (*widen)(const std::uint8_t* bytes, std::size_t length, int flip, int zero, ActivationChunk& out);
  /// From `count` Lanes of finite f16, bf16 or E8M0.
  void (*expandScales)(ScaleType type, const std::uint8_t* stored, std::size_t count, Lanes<float>* out);
  void (*expandBytes)(const Lanes<std::int8_t>* bytes, std::size_t count, Lanes<float>* out);
  /// Gives each of the groups its scale, and where there are mins its offset for centred codes.
  void (*expandSuper)(const SuperFormat& format, const std::uint8_t* block, Lanes<float>* scales,
                      Lanes<float>* offsets);
  /// Adds the segments' dot products to the results of `count` rows. Segment i lies in group `groups[i]`.
  /// `tiles` has one for each segment, or with a single segment one for each kTileRows rows.
  void (*accumulate)(const ActivationChunk* rows, std::size_t count, const DotTile* tiles, std::size_t segments,
                     const std::uint32_t* groups, const PanelGrids& grids, Lanes<float>* out);
  /// Adds one segment's dot products with `code − zero`. The caller keeps the sums within int32.
  void (*accumulateExact)(const ActivationChunk* rows, std::size_t count, const DotTile* tiles,
                          const Lanes<std::int32_t>& zeros, Lanes<std::int32_t>* out);
  /// Copies dense rows of 4-byte results to rows `stride` results apart, and leaves zeros in their place.
  void (*moveResults)(void* from, std::size_t rows, void* to, std::size_t stride);
  /// Sums in 16 interleaved runs, then adds their halves together until one is left, then adds the rest in order.
  float (*dot)(const float* a, const float* b, std::size_t length);

  static const ScalingKernels scalar;
  static const ScalingKernels simd;
};

}  // namespace quantscope::kernels
