#include "quantscope/network/passes/comparison.hpp"

#include <algorithm>

#include "quantscope/network/operations.hpp"

namespace quantscope::network {
namespace {

/// How much of the vocabulary has its logits in memory at once.
constexpr std::size_t kStretchTokens = 2048;

/// Moves those rows to the top, and drops the others.
void keepRows(std::span<const Window> runs, Matrix& x) {
  std::size_t kept = 0;
  for (const auto [first, length] : runs) {
    for (std::size_t row = first; row < first + length; ++row, ++kept) {
      if (row != kept) std::ranges::copy(x[row], x[kept].begin());
    }
  }
  x.resize(kept, x.columns());
}

}  // namespace

Comparison::Comparison(std::vector<Model> models, Batch batch, std::size_t firstScored, bool keepsLogits)
    : results_(models.size()) {
  const bool embeds = models.front().pooling != Pooling::none;
  const std::size_t layers = models.front().layers;
  workspace_.batch = std::move(batch);
  for (const auto [first, length] : workspace_.batch.windows) {
    scored_.push_back({first + firstScored, length - firstScored - (embeds ? 0 : 1)});
  }
  for (Model& model : models) models_.emplace_back(std::move(model), models_.size(), workspace_, scratch_);
  for (Transformer& model : models_) model.run(embeddingSteps(model.model()));
  for (std::size_t layer = 0; layer < layers; ++layer) {
    for (Transformer& model : models_) model.layer(layer);
    schedule().then([this] { measureLayer(); });
  }
  for (Transformer& model : models_) model.run(finalSteps(model.model()));
  if (embeds) {
    schedule().then([this] { compareEmbeddings(); });
  } else {
    comparePredictions(keepsLogits);
  }
}

void Comparison::measureLayer() {
  for (std::size_t i = 1; i < models_.size(); ++i) {
    for (const auto [first, length] : scored_) {
      double& noise = results_[i].noise.emplace_back();
      for (std::size_t row = first; row < first + length; ++row) {
        noise += relativeNoise(models_[0].hidden[row], models_[i].hidden[row]);
      }
    }
  }
}

void Comparison::compareEmbeddings() {
  for (std::size_t i = 0; i < models_.size(); ++i) {
    Result& result = results_[i];
    pool(models_[i].model().pooling, workspace_.batch.windows, models_[i].hidden, result.outputs);
    for (std::size_t row = 0; row < result.outputs.rows(); ++row) {
      result.cosines.push_back(cosineOf(results_[0].outputs[row], result.outputs[row]));
    }
  }
}

void Comparison::comparePredictions(bool keepsLogits) {
  std::vector<std::int32_t> targets;
  for (const auto [first, length] : scored_) {
    for (std::size_t row = first; row < first + length; ++row) targets.push_back(workspace_.batch.tokens[row + 1]);
  }
  const std::size_t vocabulary = models_[0].model().shapes.at(models_[0].model().headName()).first;
  for (std::size_t i = 0; i < models_.size(); ++i) {
    predictions_.emplace_back(targets);
    schedule().then([this, i] { keepRows(scored_, models_[i].hidden); });
    if (keepsLogits) results_[i].outputs.resize(targets.size(), vocabulary);
  }
  for (std::size_t first = 0; first < vocabulary; first += kStretchTokens) {
    for (std::size_t i = 0; i < models_.size(); ++i) {
      models_[i].head({first, std::min(kStretchTokens, vocabulary - first)}, {0, targets.size()},
                      predictions_[i].logits);
      schedule().then([this, i, first] {
        const Matrix& kept = results_[i].outputs;
        for (std::size_t row = 0; row < kept.rows(); ++row)
          std::ranges::copy(predictions_[i].logits[row], &kept[row][first]);
        predictions_[i].add(first, i > 0 ? predictions_.data() : nullptr);
      });
    }
  }
  schedule().then([this, positions = targets.size()] {
    for (std::size_t i = 0; i < models_.size(); ++i) {
      for (std::size_t position = 0; position < positions; ++position) {
        results_[i].logProbabilities.push_back(predictions_[i].logProbability(position));
        results_[i].tops.push_back(predictions_[i].top(position));
        results_[i].divergences.push_back(predictions_[i].divergenceFrom(predictions_[0], position));
      }
    }
  });
}

}  // namespace quantscope::network
