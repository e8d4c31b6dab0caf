#pragma once

#include "quantscope/network/backward/gradients.hpp"

namespace quantscope::network {

/// Runs one model, and records the input of each of its matrices. Its figures are by window or by token, so that they
/// do not depend on how the windows are shared out. They are whole once its schedule is done.
class Recording {
 public:
  /// `sampled` lists the tokens of the batch whose rows are kept. With `firstToken`, the batch's place in the whole
  /// text, it goes on to a backward pass.
  Recording(Model model, Batch batch, std::vector<std::int32_t> sampled, std::optional<std::size_t> firstToken);

  Schedule& schedule() { return workspace_.schedule; }

  struct Input {
    std::vector<std::string> names;
    std::vector<float> squares;  ///< Each column's sum, for one window after another.
    std::vector<float> least, greatest;
    std::vector<float> sample;
  };
  [[nodiscard]] const std::vector<Input>& inputs() const { return inputs_; }

  /// From the head, if there is one, back to the token embedding.
  [[nodiscard]] const std::deque<Gradients::Sensitivity>& sensitivities() const { return backward_.sensitivities; }
  [[nodiscard]] const std::map<std::string, OutputMoments>& moments() const { return backward_.moments; }
  [[nodiscard]] const Matrix& headInputs() const { return headInputs_; }
  /// The gradient of each token's row of the embedding. An error there costs what it would in a matrix with these
  /// inputs.
  [[nodiscard]] const Matrix& embeddingGradients() { return backward_.gradients[Place::hidden]; }

 private:
  void record(const std::vector<std::string>& names, const Matrix& x);
  void probePredictions(std::size_t firstToken);
  void probeEmbeddings(std::size_t firstToken);
  void goBack();

  Workspace workspace_;
  Places scratch_;
  Transformer model_;
  Gradients backward_{model_};
  std::vector<std::int32_t> sampled_;
  std::vector<Input> inputs_;
  std::size_t layersApart_;
  std::vector<Matrix> checkpoints_;  ///< The input of every `layersApart_`th layer.
  Matrix headInputs_, outputs_;
};

}  // namespace quantscope::network
