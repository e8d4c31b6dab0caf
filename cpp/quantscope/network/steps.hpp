#pragma once

#include <variant>

#include "quantscope/network/model.hpp"

// A model as a list of steps. The forward pass follows it, and the backward pass goes through it in reverse.
namespace quantscope::network {

/// The matrices that steps work on, each with a row for each token. `hidden` is the residual stream.
enum class Place : std::uint8_t { hidden, normed, wide, attended, update };

/// Adds rows of a table to `hidden`. The table of tokens comes first, and starts it from zero.
struct LookUp {
  enum class By : std::uint8_t { token, position, nothing };
  std::string name;
  By by;
  float scale;
};
struct Copy {
  Place from, to;
};
/// Adds `update` to `hidden`.
struct Add {};
/// In place. `bias` is empty if there is none, as in a Projection.
struct Norm {
  std::string gains, bias;
  Place x;
  Columns columns;
};
struct Projection {
  std::string name, bias;
  Columns outputs;
};
/// Matrices that read one input, with their results side by side.
struct Linear {
  std::vector<Projection> matrices;
  Place x, out;
  bool addsToHidden;  ///< Whether the result is added to `hidden` as it is.

  [[nodiscard]] std::size_t width() const { return matrices.back().outputs.first + matrices.back().outputs.count; }
  [[nodiscard]] std::vector<std::string> names() const;
};
/// From the queries, keys and values in `wide`, which it rotates, to `attended`.
struct Attention {
  bool isLocal;
};
/// In place, on `wide`.
struct Activation {
  bool gated;
};

using Step = std::variant<LookUp, Copy, Add, Norm, Linear, Attention, Activation>;
using Steps = std::vector<Step>;

Steps embeddingSteps(const Model& model);
Steps layerSteps(const Model& model, std::size_t number);
/// After these, `hidden` is what the head or the pooling reads.
Steps finalSteps(const Model& model);

}  // namespace quantscope::network
