#pragma once

#include "quantscope/rounding/cholesky.hpp"
#include "quantscope/rounding/inputs.hpp"
#include "quantscope/rounding/outputs.hpp"
#include "quantscope/schemes/quantized.hpp"

namespace quantscope::rounding {

/// Whether rows of that length can be encoded some at a time, in multiples of eight, and the pieces joined.
bool encodesRowsApart(const Scheme& scheme, Index columns);

/// Rounding with error feedback (Frantar et al., GPTQ), for the matrices that read one input. The columns are rounded
/// one at a time, the busiest first, and each makes up for the errors of those before it as far as its input is like
/// theirs. A grid is fitted only when the rounding reaches it, to the weights as they have been moved by then.
///
/// Feed `inputs` until it is done. Then fill each strip of `factor`, here with `measure` or from another's, and
/// `factorise` them in order.
class Feedback {
 public:
  /// Any other scheme than `schemes` has all its grids fitted first.
  Feedback(std::size_t channels, std::vector<float> weights, bool isThin = false, std::span<const Scheme> schemes = {});

  void measure(std::size_t strip) { inputs.writeMoments(strip * Cholesky::kStripRows, factor.strip(strip)); }
  void factorise(std::size_t strip) { factor.factorise(strip, Inputs::kLeastPivot); }

  /// What a squared error in each column costs, after the later columns have made up for it. The damping lessens
  /// what they can make up for, and is no cost in itself.
  [[nodiscard]] std::vector<float> importance() const;

  /// Encodes rows of weights, which it may change, in a scheme that `hasGrids`. `gaps` is empty, or has for each row
  /// what its output lacks at each token, for the row to make up for. `moments` are as for `Outputs`. A row's codes
  /// depend only on that row, on its block if it has moments, and on its grids.
  Packed encode(const Scheme& scheme, const Matrix& weights, const Matrix& gaps, std::span<const float> moments = {});

  Inputs inputs;
  Cholesky factor;

 private:
  /// Moves the weights towards those that would close the gaps, by least squares.
  void correct(const Matrix& weights, const Matrix& gaps);
  /// Fits the grids of one slice of the sorted columns, and rounds its weights in place. `errors` is as for
  /// `Cholesky::substituteBack`.
  Packed encodeSlice(const Scheme& scheme, const Matrix& weights, View errors, std::size_t first);

  [[nodiscard]] float importanceOf(std::size_t sorted) const;

  Matrix errors_, spare_, slice_, scales_, offsets_;
};

}  // namespace quantscope::rounding
