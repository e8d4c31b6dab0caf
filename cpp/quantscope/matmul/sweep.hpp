#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "quantscope/kernels/matmul/scaling.hpp"
#include "quantscope/kernels/matmul/strassen.hpp"
#include "quantscope/matmul/panel_layout.hpp"

namespace quantscope::matmul {

/// The loops of one product. It holds a block of activations as codes, and takes their dot products with two panels at
/// a time, one from each half of the weights, a chunk of columns after another. A subclass makes the codes and turns
/// the dot products into results, which take four bytes each.
class Sweep {
 public:
  Sweep(const PanelLayout& layout, std::size_t rows);
  virtual ~Sweep() = default;

  /// `out` has a row of results every `stride`. Panels with no wanted row are skipped, if `wanted` is given.
  void run(std::span<const Panel> panels, std::size_t weightRows, const std::uint8_t* wanted, void* out,
           std::size_t stride);

 protected:
  /// The dot products of some rows of activations with one chunk of a panel.
  struct Tile {
    std::size_t slot;  ///< Which of the two panels.
    const kernels::ActivationChunk* rows;
    std::size_t firstRow;
    std::size_t count;
    std::size_t firstLane;  ///< The panel's first row of weights.
    std::size_t firstSegment;
    std::size_t segments;
    const kernels::DotTile* dots;
    void* results;  ///< The rows' Lanes, which start as zeros.
  };

  /// Makes the codes of `length` columns of a row, from `first` on, followed by zeros up to `padded`.
  virtual void fill(std::size_t row, std::size_t first, std::size_t length, std::size_t padded,
                    kernels::ActivationChunk& chunk) = 0;
  /// Comes before a panel's tiles, which come in the order of their chunks.
  virtual void open(std::size_t slot, const std::uint8_t* panel) = 0;
  virtual void use(const Tile& tile) = 0;

  const PanelLayout& layout_;
  const kernels::ScalingKernels& scaling_;

 private:
  struct Target {
    const std::uint8_t* codes;
    std::size_t firstLane;
    kernels::Lanes<float>* results;  ///< Or int32.
  };

  void load(std::size_t panels);
  void runPair(std::span<const Target> targets);
  [[nodiscard]] std::size_t lengthAt(std::size_t column) const;
  kernels::ActivationChunk* rowsAt(std::size_t column);
  kernels::StrassenStep* stepsAt(std::size_t column);

  const kernels::Product& product_;
  const kernels::Strassen& strassen_;
  /// The first `strassenRows_` go by Strassen's method, those up to `tiledRows_` in tiles, and the rest one by one.
  std::size_t strassenRows_ = 0;
  std::size_t tiledRows_;
  std::size_t rows_;
  std::unique_ptr<kernels::ActivationChunk[]> activations_;
  std::unique_ptr<kernels::StrassenStep[]> steps_;
  kernels::UnpackedChunk unpacked_;
  kernels::ChunkDots dots_[2];
};

}  // namespace quantscope::matmul
