#include "quantscope/network/passes/recording.hpp"

#include <algorithm>

#include "quantscope/network/backward/derivatives.hpp"
#include "quantscope/network/backward/probes.hpp"
#include "quantscope/network/operations.hpp"

namespace quantscope::network {
namespace {

/// A deeper model runs some layers again, so that memory does not grow with their number.
constexpr std::size_t kMostCheckpoints = 32;
constexpr std::size_t kMostLogits = std::size_t{1} << 25;

}  // namespace

Recording::Recording(Model model, Batch batch, std::vector<std::int32_t> sampled, std::optional<std::size_t> firstToken)
    : workspace_{std::move(batch), {}, {}},
      model_(std::move(model), 0, workspace_, scratch_),
      sampled_(std::move(sampled)),
      layersApart_(toSize(ceilDiv(model_.model().layers, kMostCheckpoints))),
      checkpoints_(kMostCheckpoints) {
  const Model& settings = model_.model();
  model_.run(embeddingSteps(settings));
  for (std::size_t layer = 0; layer < settings.layers; ++layer) {
    if (firstToken && layer % layersApart_ == 0) {
      model_.then([this, layer] { checkpoints_[layer / layersApart_].assign(model_.hidden.view()); });
    }
    model_.layer(layer, [this](const Step& step) {
      const Linear* linear = std::get_if<Linear>(&step);
      if (linear) model_.then([this, names = linear->names(), x = linear->x] { record(names, model_.at(x)); });
    });
  }
  backward_.keep(finalSteps(settings), true);
  const bool predicts = settings.pooling == Pooling::none;
  if (predicts) model_.then([this] { record({model_.model().headName()}, model_.hidden); });
  if (!firstToken) return;
  if (predicts) {
    probePredictions(*firstToken);
  } else {
    model_.then([this, first = *firstToken] { probeEmbeddings(first); });
  }
  goBack();
}

void Recording::probePredictions(std::size_t firstToken) {
  Gradients::Sensitivity& head = backward_.open({model_.model().headName()});
  model_.then([this] {
    headInputs_.assign(model_.hidden.view());
    backward_.gradients[Place::hidden].clear(headInputs_.rows(), headInputs_.columns());
  });
  const std::size_t vocabulary = model_.model().shapes.at(head.names.front()).first;
  const std::size_t tokens = workspace_.batch.tokens.size();
  const std::size_t step = toSize(ceilDiv(tokens, ceilDiv(Index{tokens} * vocabulary, kMostLogits)));
  for (std::size_t first = 0; first < tokens; first += step) {
    const Window rows = {first, std::min(step, tokens - first)};
    model_.head({0, vocabulary}, rows, outputs_);
    model_.then([this, seed = firstToken + first] {
      for (std::size_t row = 0; row < outputs_.rows(); ++row) {
        probeLogits(outputs_[row], model_.model().logitCap, seed + row);
      }
    });
    backward_.undoHead(rows, outputs_, head);
  }
}

void Recording::probeEmbeddings(std::size_t firstToken) {
  const std::span<const Window> windows = workspace_.batch.windows;
  pool(model_.model().pooling, windows, model_.hidden, outputs_);
  for (std::size_t i = 0; i < windows.size(); ++i) probeEmbedding(outputs_[i], firstToken + windows[i].first);
  poolBackwards(model_.model().pooling, windows, outputs_, backward_.gradients[Place::hidden]);
}

void Recording::goBack() {
  const Model& settings = model_.model();
  backward_.undo(finalSteps(settings));
  for (std::size_t layer = settings.layers; layer-- > 0;) {
    model_.then([this, layer] { model_.hidden.assign(checkpoints_[layer / layersApart_].view()); });
    for (std::size_t earlier = layer - layer % layersApart_; earlier < layer; ++earlier) model_.layer(earlier);
    const Steps steps = layerSteps(settings, layer);
    backward_.keep(steps);
    backward_.undo(steps);
  }
  const Steps steps = embeddingSteps(settings);
  backward_.keep(steps);
  backward_.undo(steps);
  model_.then([this] { model_.checkFinite(embeddingGradients(), "the gradient of the token embedding"); });
}

void Recording::record(const std::vector<std::string>& names, const Matrix& x) {
  Input& input = inputs_.emplace_back();
  input.names = names;
  input.least.assign(x[0].begin(), x[0].end());
  input.greatest = input.least;
  std::vector<double> squares;
  for (const auto [first, length] : workspace_.batch.windows) {
    squares.assign(x.columns(), 0);
    for (std::size_t row = first; row < first + length; ++row) {
      const std::span values = x[row];
      for (std::size_t i = 0; i < values.size(); ++i) {
        squares[i] += static_cast<double>(values[i]) * values[i];
        input.least[i] = std::min(input.least[i], values[i]);
        input.greatest[i] = std::max(input.greatest[i], values[i]);
      }
    }
    input.squares.insert(input.squares.end(), squares.begin(), squares.end());
  }
  for (const std::int32_t row : sampled_) input.sample.insert(input.sample.end(), x[row].begin(), x[row].end());
}

}  // namespace quantscope::network
