#pragma once

#include <deque>

#include "quantscope/network/divergence.hpp"
#include "quantscope/network/transformer.hpp"

namespace quantscope::network {

/// Runs several models side by side, a layer at a time, and measures each against the first. Its figures are by window
/// or by position, so that they do not depend on how the windows are shared out. They are whole once its schedule is
/// done.
class Comparison {
 public:
  /// A window is scored from position `firstScored` on. A language model's last position has no target, and is not.
  Comparison(std::vector<Model> models, Batch batch, std::size_t firstScored, bool keepsLogits = false);

  Schedule& schedule() { return workspace_.schedule; }

  struct Result {
    /// For each layer, and in it for each window: the sum of `relativeNoise` over its scored positions.
    std::vector<double> noise;
    /// For each scored position of a language model.
    std::vector<double> logProbabilities, divergences;
    std::vector<std::int32_t> tops;
    /// For each window of an embedding model.
    std::vector<double> cosines;
    /// Its embeddings; or a language model's logits, if it keeps them.
    Matrix outputs;
  };
  [[nodiscard]] const std::vector<Result>& results() const { return results_; }

 private:
  void measureLayer();
  void compareEmbeddings();
  void comparePredictions(bool keepsLogits);

  Workspace workspace_;
  Places scratch_;
  std::deque<Transformer> models_;
  std::vector<Window> scored_;
  std::vector<Predictions> predictions_;
  std::vector<Result> results_;
};

}  // namespace quantscope::network
