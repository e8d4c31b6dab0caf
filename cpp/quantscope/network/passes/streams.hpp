#pragma once

#include "quantscope/network/transformer.hpp"

namespace quantscope::network {

/// Runs a model beside its quantized twin, while the twin's weights are being made. The twin is model 1 of the
/// schedule. When the schedule asks for one of its matrices, `input` and `gaps` are what rounding that matrix needs.
class Streams {
 public:
  /// Without a twin, the original takes its part, and there are no gaps.
  Streams(const Model& model, Batch batch, bool hasTwin);

  Schedule& schedule() { return workspace_.schedule; }

  /// The twin's input to the matrix.
  [[nodiscard]] const Matrix& input() const { return *input_; }
  /// For each token and output: what the matrix's original weights would leave between the twin and the original. Where
  /// the outputs are added to the residual stream as they are, that stream's gap is included. It is empty but for the
  /// last matrix of attention and of the feed-forward part, since all earlier errors show there. A column is valid
  /// until its weights are given.
  [[nodiscard]] const Matrix& gaps() const { return *gaps_; }

 private:
  void follow(const Step& step);

  Workspace workspace_;
  std::array<Places, 2> scratch_;
  Transformer original_;
  std::optional<Transformer> twin_;
  Matrix none_;
  const Matrix* input_ = &none_;
  const Matrix* gaps_ = &none_;
};

}  // namespace quantscope::network
