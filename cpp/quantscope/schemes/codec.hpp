#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "quantscope/numeric/range.hpp"
#include "quantscope/schemes/scheme.hpp"
#include "quantscope/stream/packed.hpp"
#include "quantscope/stream/slab.hpp"

namespace quantscope {

/// Fixed parameters, each one value or one for each group, and a weight for each column's error. Empty means not given.
struct Options {
  std::vector<float> scale;
  std::vector<std::int32_t> zeroPoint;
  std::vector<float> offset;
  std::vector<Range> range;
  std::vector<float> importance;  ///< makeCodec checks it: one for each column, finite, and not negative.
  bool exhaustive = false;  ///< With `fit=mse`, a GGUF block's scale and offset are sought from four times the starts.

  [[nodiscard]] bool fixed() const { return !scale.empty() || !zeroPoint.empty() || !offset.empty() || !range.empty(); }
};

/// The grid that one value was rounded to: value ≈ offset + scale × (element − zeroPoint), where the element is the
/// code itself, or the number that the code stands for in a float or codebook format.
struct Grid {
  Index group = 0;  ///< Values with the same group share the grid.
  int bits = 0;
  float scale = 1;
  float offset = 0;
  std::int32_t zeroPoint = 0;
  std::vector<float> levels;  ///< Every value that the grid decodes to, ascending. Empty for 32-bit codes.
};

/// Encodes and decodes one tensor, a slab at a time, so that memory does not grow with the tensor.
///
/// Slabs come in order from position 0. Each holds slabValues() values, but the last may be short, and an empty tensor
/// is one empty slab. The pieces that encode() appends, joined, are the encoded tensor, and decode() takes exactly one
/// slab's piece, so a slab can be decoded as soon as it is encoded. Values to encode are finite.
class Codec {
 public:
  Codec(const Scheme& scheme, Shape shape) : scheme_(scheme), shape_(std::move(shape)) {}
  virtual ~Codec() = default;

  /// With inferred keys written in, once surveying is over.
  [[nodiscard]] const Scheme& scheme() const { return scheme_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] virtual Sizes sizes() const = 0;
  [[nodiscard]] virtual std::size_t slabValues() const { return kSlabValues; }

  /// True while the codec must see the whole tensor (again) before it can encode: survey() each slab, then endSurvey().
  [[nodiscard]] virtual bool surveying() const { return false; }
  virtual void survey(const Slab& /*slab*/) {}
  virtual void endSurvey() {}

  virtual void encode(const Slab& slab, Packed& out) = 0;

  /// Fills `values` and `codes`, which are both as long as the slab. Parameters that no encoder writes are an error.
  virtual void decode(Index first, PackedReader& in, std::span<float> values, std::span<std::int32_t> codes) = 0;

  /// How many codes the scheme can reach. Where widths vary, among the slabs so far.
  [[nodiscard]] virtual Index levels() const = 0;

  /// How many values of the slab that was just encoded and decoded lie outside their group's range.
  [[nodiscard]] virtual Index countClipped(const Slab& slab) const = 0;

  /// The grid of a value in the slab that was just decoded.
  [[nodiscard]] virtual Grid gridAt(Index position) const = 0;

  /// The next three part rounding from the fitting of grids, for the slab that was just decoded. A codec without fixed
  /// grids lacks them. A value decodes to about offset + scale × one of these levels, which ascend.
  [[nodiscard]] virtual std::vector<float> unitLevels() const { return {}; }
  /// Writes the scale and the offset of each value.
  virtual void spreadGrids(Index /*first*/, std::span<float> /*scales*/, float* /*offsets*/) const {}
  /// Rounds other values to the same grids, and replaces the codes in the slab's piece of `data`.
  virtual void roundAgain(const Slab& /*slab*/, std::span<std::uint8_t> /*data*/) {}

 protected:
  Scheme& inferredScheme() { return scheme_; }

 private:
  Scheme scheme_;
  Shape shape_;
};

}  // namespace quantscope
