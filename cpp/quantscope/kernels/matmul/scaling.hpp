#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "quantscope/kernels/matmul/dots.hpp"
#include "quantscope/numeric/float_type.hpp"

// The steps on either side of the integer dot products: activations into codes, and sums back into results. The SIMD
// kernels round as the references do, so the results are the same to the bit.
namespace quantscope::kernels {

/// One value for each row of a panel.
template <class T>
using Lanes = std::array<T, kPanelRows>;

/// The parameters of q4_k for 256 columns of a panel, in as many bytes as its blocks give them.
struct SuperScales {
  static constexpr std::size_t kGroups = 8;
  Lanes<std::uint16_t> scaleUnit;
  Lanes<std::uint16_t> minUnit;
  Lanes<std::uint8_t> low[kGroups];       ///< Four bits of a group's scale, then four of its min.
  Lanes<std::uint8_t> high[kGroups / 2];  ///< Two more bits of each, for one group and then for the next.
};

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

struct ScalingKernels {
  /// Fills a chunk from `length` values, with each segment's peak at ±limit.
  void (*quantize)(const float* values, std::size_t length, std::size_t segment, float limit, ActivationChunk& out);
  /// Fills a chunk, as one segment, with the codes (byte ^ flip) − zero.
  void (*widen)(const std::uint8_t* bytes, std::size_t length, int flip, int zero, ActivationChunk& out);
  /// From finite f16 or bf16.
  void (*expandHalves)(FloatType type, const Lanes<std::uint16_t>* halves, std::size_t count, Lanes<float>* out);
  void (*expandBytes)(const Lanes<std::int8_t>* bytes, std::size_t count, Lanes<float>* out);
  /// Gives each of the groups its scale, and its offset for codes centred on 8.
  void (*expandSuper)(const SuperScales& packed, Lanes<float>* scales, Lanes<float>* offsets);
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
