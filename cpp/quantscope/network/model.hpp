#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "quantscope/kernels/network/curves.hpp"

namespace quantscope::network {

/// Some columns of every row.
struct Columns {
  std::size_t first;
  std::size_t count;

  [[nodiscard]] std::span<float> of(std::span<float> row) const { return row.subspan(first, count); }
};

/// Some rows, such as those of tokens that see each other and no others.
struct Window {
  std::size_t first;
  std::size_t length;

  [[nodiscard]] std::size_t end() const { return first + length; }
};

/// Rotary position embeddings.
struct Rotation {
  std::size_t dimensions = 0;  ///< How many of a head's are rotated; 0 if the model has none.
  bool pairsHalves = false;    ///< Dimension i turns with i + dimensions / 2, and not with its neighbour.
  double base = 10000;
  double stretch = 1;            ///< How much the waves are slowed.
  double yarnContext = 0;        ///< If set, YaRN leaves the waves alone that turn often within so many tokens.
  std::vector<double> divisors;  ///< Of each pair's frequency, if the model has any.
};

/// The sizes of attention. Queries, keys and values lie side by side in one row, each head after head.
struct Heads {
  std::size_t queries = 1;
  std::size_t keys = 1;  ///< Each serves queries / keys heads.
  std::size_t size = 1;
  float scale = 1;  ///< Of the scores.
  bool causal = true;
};

enum class Pooling : std::uint8_t { none, mean, first, last };

/// What the forward pass knows of a model. A norm or a bias is applied if the model has its tensor.
struct Model {
  std::string label;  ///< For messages.
  /// The rows and columns of each tensor, by its name in GGUF. A vector is one row.
  std::map<std::string, std::pair<std::size_t, std::size_t>> shapes;
  std::size_t layers = 0;
  Heads heads;
  bool centresNorms = false;  ///< LayerNorm, and not RMSNorm.
  double epsilon = 0;
  kernels::Curve activation = kernels::Curve::silu;
  bool parallelResidual = false;  ///< The feed-forward part reads the layer's input, and not attention's result.
  float embeddingScale = 1;
  float logitCap = 0;
  Rotation rotation;
  /// With a `slidingWindow`, only each `fullEvery`th layer sees further, and the others rotate by `localBase`.
  std::size_t slidingWindow = 0;
  std::size_t fullEvery = 1;
  double localBase = 10000;
  Pooling pooling = Pooling::none;  ///< Set for an embedding model, which has no head.

  [[nodiscard]] std::size_t width() const { return shapes.at("token_embd.weight").second; }
  /// A tied model's head is its token embedding.
  [[nodiscard]] std::string headName() const {
    return shapes.contains("output.weight") ? "output.weight" : "token_embd.weight";
  }
  [[nodiscard]] Rotation rotationIn(bool isLocal) const {
    return isLocal ? Rotation{rotation.dimensions, rotation.pairsHalves, localBase, 1, 0, {}} : rotation;
  }
  [[nodiscard]] std::size_t reachIn(bool isLocal) const { return isLocal ? slidingWindow : 0; }
};

}  // namespace quantscope::network
