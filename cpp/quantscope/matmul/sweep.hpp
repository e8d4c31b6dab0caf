#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/scaling.hpp"
#include "quantscope/matmul/panel_layout.hpp"

namespace quantscope::matmul {

/// The loops of a product whose results are of type T. It holds a block of activations as codes, and takes their dot
/// products with two panels at a time, one from each half of the weights, a chunk of columns after another.
template <class T>
class Sweep {
 public:
  /// The dot products of up to kTileRows rows of activations with one chunk of a panel.
  struct Tile {
    std::size_t slot;  ///< Which of the two panels.
    const kernels::ActivationChunk* rows;
    std::size_t firstRow;
    std::size_t count;
    std::size_t firstLane;  ///< The panel's first row of weights.
    std::size_t firstSegment;
    std::size_t segments;
    const kernels::DotTile* dots;
    kernels::Results<T> results;  ///< With all kPanelRows lanes, in the last panel too.
  };

  Sweep(const PanelLayout& layout, std::size_t rows)
      : layout_(layout),
        product_(layout.bits == 8 ? kernels::active<kernels::DotKernels>().bytes
                                  : kernels::active<kernels::DotKernels>().nibbles),
        rows_(rows),
        // A tile pays from three rows on. One or two left over go through the row kernel.
        tiledRows_((rows + 1) / kTileRows * kTileRows),
        stride_(std::max(rows, tiledRows_)),
        activations_(toSize(ceilDiv(layout.columns, kChunkColumns) * stride_)) {}

  /// Calls `fill(row, firstColumn, length, paddedLength, chunk)` for every chunk of every row.
  template <class Fill>
  void load(Fill fill) {
    for (std::size_t row = 0; row < rows_; ++row) {
      for (std::size_t first = 0; first < layout_.columns; first += kChunkColumns) {
        kernels::ActivationChunk& chunk = activations_[first / kChunkColumns * stride_ + row];
        fill(row, first, std::min(kChunkColumns, layout_.columns - first), lengthAt(first), chunk);
        if (product_.arrange != nullptr) product_.arrange(chunk, lengthAt(first));
      }
    }
  }

  /// Calls `open(slot, panel)` for each panel that has a wanted row, and then `use(tile)` for each of its tiles.
  template <class Open, class Use>
  void run(std::span<const Panel> panels, std::size_t weightRows, const std::uint8_t* wanted, kernels::Results<T> out,
           Open open, Use use) {
    std::vector<std::size_t> starts(panels.size());
    std::size_t count = 0;
    for (std::size_t first = 0; first < weightRows; first += kPanelRows) {
      const std::size_t end = std::min(first + kPanelRows, weightRows);
      if (wanted == nullptr || std::any_of(wanted + first, wanted + end, std::identity())) starts[count++] = first;
    }

    // The last panel may have fewer rows than lanes, so it works on a copy of its results.
    const std::size_t edgeLanes = weightRows % kPanelRows;
    const std::size_t edgeStart = weightRows - edgeLanes;
    std::vector<T> spare(rows_ * kPanelRows);
    const kernels::Results<T> edge = {spare.data(), kPanelRows};
    copy(out.from(0, edgeStart), edgeLanes, edge);

    const std::size_t half = (count + 1) / 2;
    for (std::size_t index = 0; index < half; ++index) {
      Target targets[2] = {};
      const std::size_t slots = index + half < count ? 2 : 1;
      for (std::size_t slot = 0; slot < slots; ++slot) {
        const std::size_t first = starts[index + slot * half];
        const std::uint8_t* panel = panels[first / kPanelRows].bytes();
        targets[slot] = {panel + layout_.codesAt, first, first == edgeStart ? edge : out.from(0, first)};
        open(slot, panel);
      }
      runPair(std::span(targets, slots), use);
    }
    copy(edge, edgeLanes, out.from(0, edgeStart));
  }

 private:
  static constexpr std::size_t kChunkColumns = kernels::kChunkColumns;
  static constexpr std::size_t kPanelRows = kernels::kPanelRows;
  static constexpr std::size_t kTileRows = kernels::kTileRows;

  struct Target {
    const std::uint8_t* codes;
    std::size_t firstLane;
    kernels::Results<T> results;
  };

  template <class Use>
  void runPair(std::span<const Target> targets, Use& use) {
    std::size_t firstSegment = 0;
    for (std::size_t first = 0; first < layout_.columns; first += kChunkColumns) {
      const std::size_t length = lengthAt(first);
      const std::size_t segments = (length + layout_.segment - 1) / layout_.segment;
      const std::size_t at = first * (kPanelRows * layout_.bits / 8);
      const kernels::ActivationChunk* rows = &activations_[first / kChunkColumns * stride_];
      const auto deliver = [&](std::size_t slot, std::size_t row, std::size_t count, const kernels::ChunkDots& dots) {
        use(Tile{slot, rows + row, row, count, targets[slot].firstLane, firstSegment, segments, dots.data(),
                 targets[slot].results.from(row, 0)});
      };
      for (std::size_t row = tiledRows_; row < rows_; ++row) {
        product_.row(rows[row], targets.front().codes + at, targets.back().codes + at, length, layout_.segment, dots_);
        for (std::size_t slot = 0; slot < targets.size(); ++slot) deliver(slot, row, 1, dots_[slot]);
      }
      for (std::size_t slot = 0; slot < targets.size() && tiledRows_ > 0; ++slot) {
        product_.unpack(targets[slot].codes + at, length, unpacked_);
        for (std::size_t row = 0; row < tiledRows_; row += kTileRows) {
          product_.tile(rows + row, unpacked_.bytes, length, layout_.segment, dots_[0].data());
          deliver(slot, row, std::min(kTileRows, rows_ - row), dots_[0]);
        }
      }
      firstSegment += segments;
    }
  }

  void copy(kernels::Results<T> from, std::size_t lanes, kernels::Results<T> to) const {
    for (std::size_t row = 0; row < rows_; ++row) std::copy_n(from.from(row, 0).first, lanes, to.from(row, 0).first);
  }

  [[nodiscard]] std::size_t lengthAt(std::size_t first) const {
    return std::min(kChunkColumns, layout_.paddedColumns - first);
  }

  kernels::UnpackedChunk unpacked_;
  kernels::ChunkDots dots_[2];
  const PanelLayout& layout_;
  const kernels::Product& product_;
  std::size_t rows_;
  std::size_t tiledRows_;
  std::size_t stride_;
  std::vector<kernels::ActivationChunk> activations_;
};

}  // namespace quantscope::matmul
