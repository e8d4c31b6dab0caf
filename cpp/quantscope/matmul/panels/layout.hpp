#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "quantscope/kernels/matmul/levels.hpp"
#include "quantscope/schemes/formats.hpp"

namespace quantscope::matmul {

/// Where a scheme keeps its scales, and so where a panel does.
enum class Scaling : std::uint8_t {
  none,
  groups,       ///< In arrays, for runs of columns. A panel repeats those that several rows share.
  blocks,       ///< In each GGUF block of 32.
  superBlocks,  ///< In each GGUF block of 256.
  columns,      ///< In arrays, for each column. They are folded into the activations, and a panel has none.
};

/// How 16 rows of a scheme lie in a panel, in the order that they are read: the scales, then any zero points or
/// offsets, each 16 values for a group in the type that the scheme stores; then the codes; then, where
/// words are made, the factors of each run. Packing sets those to unknown, and the next product finds them.
struct PanelLayout {
  const Format* format = nullptr;
  kernels::Cells cells = kernels::Cells::pairs;
  int bits = 8;
  int bias = 0;  ///< What is taken from a scheme's code to centre it on zero.
  Scaling scaling = Scaling::groups;
  ScaleType scaleType = ScaleType::f32;
  Mode mode = Mode::sym;
  bool exact = false;  ///< The rows are 8-bit codes under one zero point each, so they have an integer product.
  kernels::SuperFormat super;
  kernels::LevelTable table = {};  ///< For Cells::levels.
  float reach = 1;                 ///< What a level of 2^15 stands for, before its scale.
  int exponentBits = 0;            ///< For Cells::floats.
  bool guards = true;              ///< Whether a run with outliers is kept from being made into words.

  std::size_t columns = 0;
  std::size_t paddedColumns = 0;
  std::size_t groupColumns = 0;
  std::size_t groups = 1;
  std::size_t chunk = 0;    ///< The columns that the kernels take in one call.
  std::size_t segment = 0;  ///< The columns that are summed in integers. It divides a chunk, and for pairs a group.

  std::size_t shiftsAt = 0;  ///< The zero points in affine mode, and the offsets in minmax mode.
  std::size_t codesAt = 0;
  std::size_t factorsAt = 0;
  std::size_t bytes = 0;

  [[nodiscard]] bool makesWords() const { return bytes > factorsAt; }
  [[nodiscard]] std::size_t runs() const { return (paddedColumns + kernels::kRunColumns - 1) / kernels::kRunColumns; }
  /// The zero point of a centred minmax code, which counts from the lowest.
  [[nodiscard]] int lowest() const { return -(1 << (bits - 1)); }
  /// What a panel adds to a scheme's code.
  [[nodiscard]] int storedBias() const { return (cells == kernels::Cells::pairs && bits == 4 ? 8 : 0) - bias; }
  [[nodiscard]] kernels::WordFormat wordFormat() const;
  /// The run that starts at that column.
  [[nodiscard]] kernels::WordRun runAt(std::size_t first) const;
  [[nodiscard]] std::size_t groupAt(std::size_t column) const { return std::min(column / groupColumns, groups - 1); }
  /// In a super-block, the group must be the first.
  [[nodiscard]] std::size_t scalesOf(std::size_t group) const {
    if (scaling == Scaling::superBlocks) return group / super.groups * super.bytes();
    return group * kernels::kPanelRows * bytesOf(scaleType);
  }
  [[nodiscard]] std::size_t codesOf(std::size_t column) const {
    return codesAt + column * (kernels::kPanelRows * bits / 8);
  }
};

/// The memory of one panel, aligned for vector loads. A Store owns it.
struct Panel {
  struct alignas(16) Line {
    std::uint8_t bytes[16];
  };

  Line* lines = nullptr;

  [[nodiscard]] std::uint8_t* bytes() const { return reinterpret_cast<std::uint8_t*>(lines); }
};

/// The layout for rows of that length, or nothing if the scheme has no kernel.
std::optional<PanelLayout> panelLayout(const Scheme& scheme, std::size_t columns);

}  // namespace quantscope::matmul
