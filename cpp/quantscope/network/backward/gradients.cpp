#include "quantscope/network/backward/gradients.hpp"

#include <algorithm>
#include <utility>

#include "quantscope/kernels/matmul/scaling.hpp"
#include "quantscope/kernels/network/vectors.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/network/attention.hpp"
#include "quantscope/network/backward/derivatives.hpp"

namespace quantscope::network {
namespace {

using enum Place;

/// The input that a step's derivative depends on, if any.
std::optional<Place> inputToKeep(const Step& step) {
  if (const Norm* norm = std::get_if<Norm>(&step)) return norm->x;
  if (std::holds_alternative<Attention>(step) || std::holds_alternative<Activation>(step)) return wide;
  return std::nullopt;
}

}  // namespace

void Gradients::keep(const Steps& steps, bool toTheEnd) {
  keptCount_ = 0;
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    if (const std::optional<Place> place = inputToKeep(*step)) {
      if (keptCount_ == kept_.size()) kept_.emplace_back();
      forward_.then([&input = forward_.at(*place), &copy = kept_[keptCount_++]] { copy.assign(input.view()); });
    }
    if (toTheEnd || std::any_of(step + 1, steps.end(), inputToKeep)) forward_.run(*step);
  }
}

void Gradients::undo(const Steps& steps) {
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    std::visit([this](const auto& each) { reverse(each); }, *step);
  }
}

Gradients::Sensitivity& Gradients::open(std::vector<std::string> names) {
  const std::vector<float> zeros(forward_.workspace.batch.tokens.size());
  const std::vector powers(names.size(), zeros);
  return sensitivities.emplace_back(Sensitivity{std::move(names), powers});
}

void Gradients::reverse(const LookUp& step) {
  if (step.by != LookUp::By::token) return;
  Sensitivity& table = open({step.name});
  forward_.then([this, scale = step.scale] {
    for (float& gradient : gradients[hidden].all()) gradient *= scale;
  });
  forward_.read(step.name, 0, [this, &table](std::size_t first, const Matrix& rows) {
    forward_.workspace.batch.forEachLookUp(LookUp::By::token, [&](std::size_t token, std::size_t entry) {
      if (entry >= first && entry < first + rows.rows())
        table.powers[0][token] = static_cast<float>(meanSquare(rows[entry - first]));
    });
  });
}

void Gradients::reverse(const Copy& step) {
  forward_.then([this, step] { addScaled(1, gradients[step.to].view(), gradients[step.from].view()); });
}

void Gradients::reverse(const Add& /*step*/) {
  forward_.then([this] { gradients[update].assign(gradients[hidden].view()); });
}

void Gradients::reverse(const Norm& step) {
  const Matrix& x = kept_[--keptCount_];
  forward_.read(step.gains, 0, [this, &x, place = step.x, columns = step.columns](std::size_t, const Matrix& gains) {
    normalizeBackwards(forward_.model(), gains.all(), columns, x, gradients[place]);
  });
}

void Gradients::reverse(const Linear& step) {
  Sensitivity& into = open(step.names());
  const Matrix& out = gradients[step.out];
  Matrix& x = gradients[step.x];
  const std::size_t width = forward_.model().shapes.at(into.names.front()).second;
  forward_.then([this, &x, &out, width, what = "the gradient of " + into.names.front()] {
    forward_.checkFinite(out, what);
    x.clear(out.rows(), width);
  });
  const std::size_t scored = std::exchange(scoredOutputs_, 0);
  for (std::size_t i = 0; i < step.matrices.size(); ++i) {
    const std::size_t column = step.matrices[i].outputs.first;
    const std::size_t rows = forward_.model().shapes.at(into.names[i]).first;
    std::vector<float>& powers = into.powers[i];
    const auto work = [this, &x, &out, &powers, column](std::size_t first, const Matrix& weights) {
      rowPowers_.resize(first + weights.rows());
      multiplyBack(weights, std::span(rowPowers_).subspan(first),
                   out.view().someColumns(column + first, weights.rows()), x.view(), powers.data());
    };
    forward_.read(into.names[i], powers.size(), work);
    if (column >= scored) continue;
    forward_.then([this, &out, &powers, column, count = std::min(rows, scored - column),
                   &sums = moments[into.names[i]]] {
      sums = outputMoments(out.view().someColumns(column, count), rowPowers_, powers, forward_.workspace.batch.windows);
    });
  }
}

void Gradients::undoHead(Window rows, const Matrix& logitGradient, Sensitivity& head) {
  const auto work = [this, &logitGradient, &head, rows](std::size_t first, const Matrix& weights) {
    rowPowers_.resize(weights.rows());
    multiplyBack(weights, rowPowers_, logitGradient.view().someColumns(first, weights.rows()),
                 gradients[hidden].view().someRows(rows.first, rows.length), &head.powers[0][rows.first]);
  };
  forward_.read(head.names.front(), rows.length, work);
}

void Gradients::multiplyBack(const Matrix& weights, std::span<float> rowPowers, View outputs, View inputs,
                             float* powers) {
  panels_.assignTransposed(weights.view()).addProduct(1, outputs, inputs);
  const auto dot = kernels::active<kernels::ScalingKernels>().dot;
  for (std::size_t row = 0; row < rowPowers.size(); ++row)
    rowPowers[row] = static_cast<float>(meanSquare(weights[row]));
  std::vector<float> weighted;
  for (std::size_t row = 0; row < outputs.rows; ++row) {
    const float* g = outputs[row].data();
    weighted.assign(rowPowers.begin(), rowPowers.end());
    kernels::active<kernels::Vectors>().multiply(g, weighted);
    powers[row] += dot(g, weighted.data(), outputs.columns);
  }
}

void Gradients::reverse(const Attention& step) {
  const Heads& heads = forward_.model().heads;
  scoredOutputs_ = (heads.queries + heads.keys) * heads.size;
  forward_.then([this, step, &qkv = kept_[--keptCount_]] {
    const Model& model = forward_.model();
    const std::span<const Window> windows = forward_.workspace.batch.windows;
    rotate(model.rotationIn(step.isLocal), model.heads, windows, qkv);
    attendBackwards(model.heads, model.reachIn(step.isLocal), windows, qkv, gradients[attended], gradients[wide]);
    rotate(model.rotationIn(step.isLocal), model.heads, windows, gradients[wide], true);
  });
}

void Gradients::reverse(const Activation& step) {
  forward_.then([this, step, &x = kept_[--keptCount_]] {
    activateBackwards(forward_.model().activation, step.gated, x, gradients[wide]);
  });
}

}  // namespace quantscope::network
