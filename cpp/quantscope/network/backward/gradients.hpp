#pragma once

#include <deque>
#include <map>

#include "quantscope/network/backward/output_moments.hpp"
#include "quantscope/network/transformer.hpp"

namespace quantscope::network {

/// A model's backward pass, for the gradients of its activations alone. Like the forward pass, its methods only write
/// work into the schedule.
class Gradients {
 public:
  explicit Gradients(Transformer& forward) : forward_(forward) {}

  /// How much one input matters, for each token. g is the gradient of an output, and P the mean square of its weights.
  struct Sensitivity {
    std::vector<std::string> names;
    std::vector<std::vector<float>> powers;  ///< Σ g² × P, for each matrix.
  };

  /// Runs the steps as far as they have inputs to keep. The forward pass's `hidden` must be what they start from.
  void keep(const Steps& steps, bool toTheEnd = false);
  /// Takes the gradient of `hidden` from after the steps that were last kept to before them.
  void undo(const Steps& steps);
  /// Adds to that gradient, in some rows, what comes from the gradient of their logits.
  void undoHead(Window rows, const Matrix& logitGradient, Sensitivity& head);

  /// A new entry of `sensitivities`.
  Sensitivity& open(std::vector<std::string> names);

  Places gradients;
  /// In the order of the backward pass. That of the token embedding takes g as 1.
  std::deque<Sensitivity> sensitivities;
  /// For the matrices that make queries and keys.
  std::map<std::string, OutputMoments> moments;

 private:
  void reverse(const LookUp& step);
  void reverse(const Copy& step);
  void reverse(const Add& step);
  void reverse(const Norm& step);
  void reverse(const Linear& step);
  void reverse(const Attention& step);
  void reverse(const Activation& step);
  /// For one slab of a matrix, whose rows have those P. It adds to the Σ g² × P of the gradients' tokens.
  void multiplyBack(const Matrix& weights, std::span<float> rowPowers, View outputs, View inputs, float* powers);

  Transformer& forward_;
  Panels panels_{Panels::Precision::lengths};
  std::deque<Matrix> kept_;
  std::size_t keptCount_ = 0;
  std::vector<float> rowPowers_;
  /// How many of the next outputs to be undone are queries and keys.
  std::size_t scoredOutputs_ = 0;
};

}  // namespace quantscope::network
