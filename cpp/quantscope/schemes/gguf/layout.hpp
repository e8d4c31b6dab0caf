#pragma once

#include <array>
#include <cstdint>

#include "quantscope/kernels/codec/gguf/bit_planes.hpp"
#include "quantscope/kernels/codec/gguf/groups.hpp"
#include "quantscope/schemes/gguf/blocks.hpp"

namespace quantscope::gguf {

inline constexpr std::size_t kBatchBlocks = kernels::kBatchValues / kBlockValues;

/// The numbers in a batch of eight blocks, or of one super-block, whose groups multiply the first `d` and `m`.
struct Fields {
  std::array<std::uint16_t, kBatchBlocks> d{};
  std::array<std::uint16_t, kBatchBlocks> m{};
  std::array<std::int8_t, 32> multipliers{};  ///< One for each group's scale, then one for each group's offset.
  std::array<std::int8_t, kernels::kBatchValues> codes{};
};

/// How widely a search looks. A start puts a group's extreme value some way past the outermost level, which clips it,
/// or short of it; the bounds on that overshoot are in hundredths of the range of levels.
struct Effort {
  std::uint16_t starts = 0;
  std::uint8_t mirroredStarts = 0;  ///< With the scale's other sign, in formats without offsets.
  std::int8_t leastOvershoot = 0;
  std::int8_t mostOvershoot = 0;
  std::uint8_t scales = 0;   ///< Multipliers tried for each group's scale.
  std::uint8_t offsets = 0;  ///< Multipliers tried for its offset, with each of those.
  std::uint8_t units = 0;    ///< Values of a super-block's d and dmin tried.
};

/// One format of blocks.hpp as data, so that one codec serves all twelve.
struct Layout {
  using Planes = std::array<kernels::BitPlane, 2>;

  std::uint8_t blockBytes = 0;
  std::uint8_t dAt = 0;
  std::uint8_t mAt = 0;  ///< 0 if the format has no offsets.
  std::uint8_t groupValues = 32;
  std::int8_t lowest = 0;  ///< Level.
  std::int8_t highest = 0;
  std::int8_t zeroPoint = 0;
  bool codebook = false;
  Planes codes{};
  std::int8_t lowestMultiplier = 0;
  std::int8_t highestMultiplier = 0;  ///< 0 if a block is one group.
  std::int8_t multiplierZero = 0;
  Planes multipliers{};  ///< None in q4_k and q5_k, which follow scaleAndMin.
  Effort quick;
  Effort thorough;  ///< For fit=mse.

  [[nodiscard]] constexpr bool superBlocks() const { return highestMultiplier != 0; }
  [[nodiscard]] constexpr bool hasOffsets() const { return mAt != 0; }
  [[nodiscard]] constexpr std::size_t blockValues() const { return superBlocks() ? kSuperBlockValues : kBlockValues; }
  [[nodiscard]] constexpr std::size_t blockGroups() const { return blockValues() / groupValues; }
  [[nodiscard]] constexpr int bits() const { return codes[0].bits + codes[1].bits; }
  [[nodiscard]] kernels::Levels levels() const;

  /// Each takes the blocks of one batch, which may be short.
  void pack(const Fields& fields, std::size_t blocks, std::uint8_t* data) const;
  void unpack(const std::uint8_t* data, std::size_t blocks, Fields& fields) const;
  /// Of one super-block.
  void unpackMultipliers(const std::uint8_t* data, Fields& fields) const;

  /// Each group's grid, with the roundings of llama.cpp's decoder.
  [[nodiscard]] kernels::Grids gridsOf(const Fields& fields) const;
};

}  // namespace quantscope::gguf
