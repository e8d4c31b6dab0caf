#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "quantscope/kernels/matmul/strassen.hpp"
#include "quantscope/matmul/panels/layout.hpp"

namespace quantscope::matmul {

/// The loops of one product. It holds a block of activations as codes, and takes their dot products with two panels at
/// a time, one from each half of the weights, a chunk of columns after another. A subclass makes the codes, reads the
/// panels, and turns the dot products into results, which take four bytes each.
class Sweep {
 public:
  /// With `hasCodes` false, `fill` is never called.
  Sweep(const PanelLayout& layout, std::size_t rows, bool hasCodes = true);
  virtual ~Sweep() = default;

  /// `out` has a row of results every `stride`. Panels with no wanted row are skipped, if `wanted` is given.
  void run(std::span<const Panel> panels, std::size_t weightRows, const std::uint8_t* wanted, void* out,
           std::size_t stride);

 protected:
  struct Target {
    std::uint8_t* panel;
    std::size_t slot;                ///< Which of the two it is.
    std::size_t firstLane;           ///< The panel's first row of weights.
    kernels::Lanes<float>* results;  ///< Or int32. They start as zeros.
  };

  /// Makes the codes of `length` columns of a row, from `first` on, followed by zeros up to `padded`.
  virtual void fill(std::size_t row, std::size_t first, std::size_t length, std::size_t padded,
                    kernels::ActivationChunk& chunk) = 0;
  /// Adds the products of each panel's chunks, in order.
  virtual void multiply(std::span<const Target> targets) = 0;
  /// Adds the dot products of `count` rows, from `row` on, with the chunk that starts at column `first`.
  virtual void use(const Target& target, std::size_t first, std::size_t row, std::size_t count,
                   const kernels::DotTile* dots) = 0;

  /// Each takes its share of the rows, and gives their dot products to `use`. Nothing more may be added to those rows
  /// for that chunk.
  void multiplyByStrassen(const Target& target, std::size_t first, const std::uint8_t* weights, bool areWords);
  void multiplyTiles(const Target& target, std::size_t first, const std::uint8_t* weights, kernels::Product::Tile tile);

  [[nodiscard]] std::size_t lengthAt(std::size_t column) const {
    return std::min(layout_.chunk, layout_.paddedColumns - column);
  }
  kernels::ActivationChunk* rowsAt(std::size_t column) {
    return &activations_[column / layout_.chunk * std::max(rows_, tiledRows_)];
  }

  const PanelLayout& layout_;
  const kernels::ScalingKernels& scaling_;
  /// The first `strassenRows_` go by Strassen's method, those up to `tiledRows_` in tiles, and the rest one by one.
  std::size_t strassenRows_ = 0;
  std::size_t tiledRows_;
  std::size_t rows_;
  kernels::UnpackedChunk unpacked_;
  kernels::ChunkDots dots_[2];

 private:
  void load(std::size_t panels);
  kernels::StrassenStep* stepsAt(std::size_t column);
  /// Moves the target's results to `out_`, up to that row.
  void deliver(const Target& target, std::size_t end);

  const kernels::Strassen& strassen_;
  float* out_ = nullptr;
  std::size_t stride_ = 0;
  std::size_t weightRows_ = 0;
  std::size_t delivered_[2] = {};
  std::unique_ptr<kernels::ActivationChunk[]> activations_;
  std::unique_ptr<kernels::StrassenStep[]> steps_;
};

}  // namespace quantscope::matmul
