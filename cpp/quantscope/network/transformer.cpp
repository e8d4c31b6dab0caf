#include "quantscope/network/transformer.hpp"

#include <algorithm>

#include "quantscope/error.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"
#include "quantscope/network/attention.hpp"
#include "quantscope/network/operations.hpp"

namespace quantscope::network {
namespace {

/// Enough that rounding the activations again for each slab costs little.
constexpr std::size_t kSlabWeights = std::size_t{1} << 22;

}  // namespace

void Batch::forEachLookUp(LookUp::By by, const std::function<void(std::size_t, std::size_t)>& use) const {
  for (const auto [first, length] : windows) {
    for (std::size_t position = 0; position < length; ++position) {
      const auto token = static_cast<std::size_t>(tokens[first + position]);
      use(first + position, by == LookUp::By::token ? token : by == LookUp::By::position ? position : 0);
    }
  }
}

Transformer::Transformer(Model model, std::size_t number, Workspace& shared, Places& scratch)
    : workspace(shared), index(number), model_(std::move(model)), scratch_(scratch) {
  if (!model_.shapes.contains("rope_freqs.weight")) return;
  read("rope_freqs.weight", 0, [this](std::size_t, const Matrix& divisors) {
    model_.rotation.divisors.assign(divisors.all().begin(), divisors.all().end());
  });
}

void Transformer::run(const Step& step) {
  std::visit([this](const auto& each) { follow(each); }, step);
}

void Transformer::run(const Steps& steps) {
  for (const Step& step : steps) run(step);
}

void Transformer::layer(std::size_t number, const std::function<void(const Step&)>& before) {
  for (const Step& step : layerSteps(model_, number)) {
    if (before) before(step);
    run(step);
  }
  then([this, number] { checkFinite(hidden, text({"the result of layer ", number})); });
}

void Transformer::follow(const LookUp& step) {
  if (step.by == LookUp::By::token) then([this] { hidden.clear(workspace.batch.tokens.size(), model_.width()); });
  read(step.name, 0, [this, by = step.by, scale = step.scale](std::size_t first, const Matrix& table) {
    workspace.batch.forEachLookUp(by, [&](std::size_t row, std::size_t entry) {
      if (entry < first || entry >= first + table.rows()) return;
      addScaled(scale, table.view().someRows(entry - first, 1), hidden.view().someRows(row, 1));
    });
  });
}

void Transformer::follow(const Copy& step) {
  then([this, step] { at(step.to).assign(at(step.from).view()); });
}

void Transformer::follow(const Add& /*step*/) {
  then([this] { addScaled(1, at(Place::update).view(), hidden.view()); });
}

void Transformer::follow(const Norm& step) {
  Matrix& x = at(step.x);
  read(step.gains, 0, [this, &x, columns = step.columns](std::size_t, const Matrix& gains) {
    normalize(model_, gains.all(), columns, x);
  });
  bias(step.bias, x, step.columns);
}

void Transformer::follow(const Linear& step) {
  const Matrix& x = at(step.x);
  Matrix& out = at(step.out);
  then([this, &x, &out, what = "the input of " + step.matrices.front().name, width = step.width()] {
    checkFinite(x, what);
    out.resize(x.rows(), width);
  });
  for (const Projection& matrix : step.matrices) {
    const auto work = [this, &x, &out, column = matrix.outputs.first](std::size_t first, const Matrix& weights) {
      workspace.panels.assign(weights.view())
          .multiply(x.view(), out.view().someColumns(column + first, weights.rows()));
    };
    read(matrix.name, workspace.batch.tokens.size(), work);
    bias(matrix.bias, out, matrix.outputs);
  }
}

void Transformer::follow(const Attention& step) {
  then([this, step] {
    rotate(model_.rotationIn(step.isLocal), model_.heads, workspace.batch.windows, at(Place::wide));
    attend(model_.heads, model_.reachIn(step.isLocal), workspace.batch.windows, at(Place::wide), at(Place::attended));
  });
}

void Transformer::follow(const Activation& step) {
  then([this, step] { activate(model_.activation, step.gated, at(Place::wide)); });
}

void Transformer::bias(const std::string& name, Matrix& x, Columns columns) {
  if (name.empty()) return;
  read(name, 0, [&x, columns](std::size_t, const Matrix& terms) { addBias(terms.all(), columns, x); });
}

void Transformer::head(Window tokens, Window rows, Matrix& logits) {
  then([&logits, rows, tokens] { logits.resize(rows.length, tokens.length); });
  const auto work = [this, &logits, rows, tokens](std::size_t first, const Matrix& weights) {
    const View out = logits.view().someColumns(first - tokens.first, weights.rows());
    workspace.panels.assign(weights.view()).multiply(hidden.view().someRows(rows.first, rows.length), out);
  };
  read(model_.headName(), rows.length, work, tokens);
  then([this, &logits] {
    checkFinite(logits, "the logits");
    if (model_.logitCap == 0) return;
    for (float& logit : logits.all()) logit /= model_.logitCap;
    activate(kernels::Curve::tanh, false, logits);
    for (float& logit : logits.all()) logit *= model_.logitCap;
  });
}

void Transformer::read(const std::string& name, std::size_t tokens, const Work& work, std::optional<Window> rows) {
  /// Reading and decoding a weight takes about as long as multiplying it by so many tokens.
  constexpr double kReadingCost = 50;
  const auto [allRows, columns] = model_.shapes.at(name);
  const auto [start, length] = rows.value_or(Window{0, allRows});
  const std::size_t slabs = toSize(ceilDiv(Index{length} * columns, kSlabWeights));
  const std::size_t most = toSize(roundUp(ceilDiv(length, slabs), 16));
  for (std::size_t first = start; first < start + length; first += most) {
    const std::size_t count = std::min(most, start + length - first);
    const double cost = static_cast<double>(count * columns) * (kReadingCost + static_cast<double>(tokens));
    workspace.schedule.with({index, name, first, count, columns}, cost,
                            [this, what = "the tensor " + name, first, work](const Matrix& values) {
                              checkFinite(values, what);
                              work(first, values);
                            });
  }
}

void Transformer::checkFinite(const Matrix& values, const std::string& what) const {
  if (kernels::active<kernels::Reduce>().allFinite(values.all())) return;
  fail(ErrorCode::nonFinite, {"In ", model_.label, ", NaN or infinity begins in ", what});
}

}  // namespace quantscope::network
