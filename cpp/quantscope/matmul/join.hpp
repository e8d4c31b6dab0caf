#pragma once

#include "quantscope/matmul/weights.hpp"

// From the rows of prepared weights back to one encoded matrix.
namespace quantscope::matmul {

class PieceSink {
 public:
  /// The pieces, joined array by array, are the matrix.
  virtual void take(const Packed& piece) = 0;

 protected:
  ~PieceSink() = default;
};

/// The scheme with the same codes and decoded values in which no two rows of that length share a parameter.
Scheme rowScheme(const Scheme& scheme, std::size_t columns);

/// Gives weights that are not empty in their own scheme, or in its rowScheme(). False, after some pieces, if rows that
/// are not removed differ in a parameter that they would have to share.
bool joinRows(const Weights& weights, const Scheme& scheme, PieceSink& sink);

}  // namespace quantscope::matmul
