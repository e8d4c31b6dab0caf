#include "quantscope/schemes/gguf/layout.hpp"

#include <cstring>

#include "quantscope/numeric/half.hpp"

namespace quantscope::gguf {
namespace {

constexpr std::size_t kSixBitsAt = offsetof(BlockQ4K, scales);
static_assert(kSixBitsAt == offsetof(BlockQ5K, scales));

/// Two whole levels meet at a multiple of a half, so a table in halves finds the nearest exactly.
constexpr kernels::Codebook kIq4Codebook = [] {
  kernels::Codebook codebook{.nearestLevel = {}, .nearestCode = {}, .levels = kIq4Levels};
  std::int8_t code = 0;
  for (int entry = 0; entry < 512; ++entry) {
    if (code < 15 && entry - 256 >= kIq4Levels[code] + kIq4Levels[code + 1]) ++code;
    codebook.nearestCode[entry] = code;
    codebook.nearestLevel[entry] = kIq4Levels[code];
  }
  return codebook;
}();

kernels::Blocks multiplierList(const Layout& layout) {
  return {1, layout.blockBytes, layout.blockGroups() * (layout.hasOffsets() ? 2 : 1)};
}

/// The inverse of scaleAndMin.
void packSixBits(const Fields& fields, std::uint8_t* bytes) {
  const std::int8_t* scales = fields.multipliers.data();
  const std::int8_t* mins = scales + 8;
  for (std::size_t i = 0; i < 4; ++i) {
    bytes[i] = scales[i] + scales[4 + i] / 16 * 64;
    bytes[4 + i] = mins[i] + mins[4 + i] / 16 * 64;
    bytes[8 + i] = scales[4 + i] % 16 + mins[4 + i] % 16 * 16;
  }
}

void unpackSixBits(const std::uint8_t* bytes, Fields& fields) {
  Bytes<12> packed;
  std::memcpy(packed.data(), bytes, packed.size());
  for (std::size_t group = 0; group < 8; ++group) {
    const auto [scale, min] = scaleAndMin(packed, group);
    fields.multipliers[group] = static_cast<std::int8_t>(scale);
    fields.multipliers[8 + group] = static_cast<std::int8_t>(min);
  }
}

}  // namespace

kernels::Levels Layout::levels() const {
  return {groupValues, static_cast<float>(lowest), static_cast<float>(highest), zeroPoint,
          codebook ? &kIq4Codebook : nullptr};
}

void Layout::pack(const Fields& fields, std::size_t blocks, std::uint8_t* data) const {
  for (std::size_t block = 0; block < blocks; ++block) {
    std::memcpy(data + block * blockBytes + dAt, &fields.d[block], 2);
    if (hasOffsets()) std::memcpy(data + block * blockBytes + mAt, &fields.m[block], 2);
  }
  for (const kernels::BitPlane plane : codes) {
    kernels::packPlane(plane, {blocks, blockBytes, blockValues()}, fields.codes.data(), data);
  }
  if (!superBlocks()) return;
  if (multipliers[0].bits == 0) return packSixBits(fields, data + kSixBitsAt);
  auto stored = fields.multipliers;
  for (std::size_t group = 0; group < blockGroups(); ++group) stored[group] += multiplierZero;
  for (const kernels::BitPlane plane : multipliers)
    kernels::packPlane(plane, multiplierList(*this), stored.data(), data);
}

void Layout::unpack(const std::uint8_t* data, std::size_t blocks, Fields& fields) const {
  for (std::size_t block = 0; block < blocks; ++block) {
    std::memcpy(&fields.d[block], data + block * blockBytes + dAt, 2);
    if (hasOffsets()) std::memcpy(&fields.m[block], data + block * blockBytes + mAt, 2);
  }
  for (const kernels::BitPlane plane : codes) {
    kernels::unpackPlane(plane, {blocks, blockBytes, blockValues()}, data, fields.codes.data());
  }
  if (superBlocks()) unpackMultipliers(data, fields);
}

void Layout::unpackMultipliers(const std::uint8_t* data, Fields& fields) const {
  if (multipliers[0].bits == 0) return unpackSixBits(data + kSixBitsAt, fields);
  for (const kernels::BitPlane plane : multipliers) {
    kernels::unpackPlane(plane, multiplierList(*this), data, fields.multipliers.data());
  }
  for (std::size_t group = 0; group < blockGroups(); ++group) fields.multipliers[group] -= multiplierZero;
}

kernels::Grids Layout::gridsOf(const Fields& fields) const {
  kernels::Grids grids;
  if (!superBlocks()) {
    for (std::size_t block = 0; block < kBatchBlocks; ++block) {
      grids.scale[block] = fromF16(fields.d[block]);
      grids.offset[block] = hasOffsets() ? fromF16(fields.m[block]) : -0.0F;
    }
    return grids;
  }
  const float d = fromF16(fields.d[0]);
  const float dmin = fromF16(fields.m[0]);
  const std::size_t groups = blockGroups();
  for (std::size_t group = 0; group < groups; ++group) {
    grids.scale[group] = d * fields.multipliers[group];
    grids.offset[group] = hasOffsets() ? -(dmin * fields.multipliers[groups + group]) : -0.0F;
  }
  return grids;
}

}  // namespace quantscope::gguf
