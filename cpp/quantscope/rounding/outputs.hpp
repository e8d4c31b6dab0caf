#pragma once

#include <functional>
#include <vector>

#include "quantscope/matmul/dense/matrix.hpp"

namespace quantscope::rounding {

/// Feedback from row to row. The errors e in one column of a block of rows cost e · G · eᵀ, where G has the moments of
/// those outputs' gradients. For queries and keys, most of G lies in a few directions, so later rows can cancel most of
/// the cost.
///
/// G is of relative errors: each gradient is multiplied by the RMS of its row of weights. Each token's are then scaled
/// to a length of one, over all the matrix's outputs.
class Outputs {
 public:
  static constexpr std::size_t kBlockRows = 64;

  /// `moments` has G of the matrix's first blocks, one after another, summed over that many tokens.
  Outputs(std::span<const float> moments, std::size_t tokens);

  /// The share of the matrix's cost that this cancels.
  [[nodiscard]] double saving() const { return saving_; }

  /// Replaces some weights with their rounded values. `rows` says which rows of the matrix they are.
  using Round = std::function<void(const Matrix& weights, std::span<const std::size_t> rows)>;
  /// Rounds a few rows of every block at a time, and at last the rows that are in none. It may change `weights`.
  void roundInStages(const Matrix& weights, const Round& round) const;

 private:
  /// Rows of one stage do not make up for each other.
  static constexpr std::size_t kStageRows = 4;

  /// These have a row for each row of a block, in the order of G's rising diagonal: which row of the matrix it is, and
  /// how far its relative error should go for each of a later row's.
  std::vector<std::size_t> order_;
  Matrix moves_;
  double saving_ = 0;
};

}  // namespace quantscope::rounding
