#pragma once

#include <deque>

#include "quantscope/network/divergence.hpp"
#include "quantscope/network/transformer.hpp"

// The two things that models are run for. Each gives its figures by window, so that they do not depend on how the
// windows are shared out. Its results are whole once its schedule is done.
namespace quantscope::network {

/// Runs several models side by side, a layer at a time, and measures each against the first.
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
  std::deque<Transformer> models_;
  std::vector<Window> scored_;
  std::vector<Predictions> predictions_;
  std::vector<Result> results_;
};

/// Runs one model, and records the input of each of its matrices.
class Recording {
 public:
  /// `sampled` lists the tokens of the batch whose rows are kept.
  Recording(Model model, Batch batch, std::vector<std::int32_t> sampled);

  Schedule& schedule() { return workspace_.schedule; }

  struct Input {
    std::vector<std::string> names;
    std::vector<float> squares;  ///< Each column's sum, for one window after another.
    std::vector<float> least, greatest;
    std::vector<float> sample;
  };
  [[nodiscard]] const std::vector<Input>& inputs() const { return inputs_; }

 private:
  void record(const std::vector<std::string>& names, const Matrix& x);

  Workspace workspace_;
  Transformer model_;
  std::vector<std::int32_t> sampled_;
  std::vector<Input> inputs_;
};

}  // namespace quantscope::network
