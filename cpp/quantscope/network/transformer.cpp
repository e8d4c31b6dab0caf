#include "quantscope/network/transformer.hpp"

#include <algorithm>

#include "quantscope/error.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"
#include "quantscope/network/attention.hpp"
#include "quantscope/network/linear.hpp"
#include "quantscope/network/operations.hpp"

namespace quantscope::network {
namespace {

/// Enough that rounding the activations again for each slab costs little.
constexpr std::size_t kSlabWeights = std::size_t{1} << 22;

}  // namespace

Transformer::Transformer(Model model, std::size_t index, Workspace& workspace)
    : model_(std::move(model)), index_(index), workspace_(workspace) {}

void Transformer::embed() {
  hidden.resize(workspace_.batch.tokens.size(), model_.shapes.at("token_embd.weight").second);
  std::ranges::fill(hidden.all(), 0.0F);
  lookUp("token_embd", model_.embeddingScale, [](std::int32_t token, std::size_t) -> std::size_t { return token; });
  lookUp("token_types", 1, [](std::int32_t, std::size_t) -> std::size_t { return 0; });
  lookUp("position_embd", 1, [](std::int32_t, std::size_t position) { return position; });
  norm("token_embd_norm", hidden);
  if (!has("rope_freqs")) return;
  read(nameOf("rope_freqs"), 0, [this](std::size_t, const Matrix& divisors) {
    model_.rotation.divisors.assign(divisors.all().begin(), divisors.all().end());
  });
}

void Transformer::layer(std::size_t number) {
  prefix_ = text({"blk.", number, "."});
  Workspace& w = workspace_;
  const Heads& heads = model_.heads;
  const bool isLocal = model_.slidingWindow > 0 && (number + 1) % model_.fullEvery != 0;

  // Attention.
  then([&] { copy(hidden, w.normed); });
  norm("attn_norm", w.normed);
  linear({"attn_qkv", "attn_q", "attn_k", "attn_v"}, w.normed, w.wide);
  norm("attn_q_norm", w.wide, Columns{0, heads.queries * heads.size});
  norm("attn_k_norm", w.wide, Columns{heads.queries * heads.size, heads.keys * heads.size});
  then([&, isLocal] {
    const Rotation local = {model_.rotation.dimensions, model_.rotation.pairsHalves, model_.localBase, 1, 0, {}};
    rotate(isLocal ? local : model_.rotation, heads, w.batch.windows, w.wide);
    attend(heads, isLocal ? model_.slidingWindow : 0, w.batch.windows, w.wide, w.attended);
  });
  linear({"attn_output"}, w.attended, w.update);
  norm("post_attention_norm", w.update);
  if (model_.parallelResidual) then([&] { copy(hidden, w.normed); });
  then([&] { add(w.update, hidden); });
  norm("attn_output_norm", hidden);

  // The feed-forward network.
  if (!model_.parallelResidual) then([&] { copy(hidden, w.normed); });
  norm("ffn_norm", w.normed);
  linear({"ffn_gate", "ffn_up"}, w.normed, w.wide);
  then([&, gated = has("ffn_gate")] { activate(model_.activation, gated, w.wide); });
  linear({"ffn_down"}, w.wide, w.update);
  norm("post_ffw_norm", w.update);
  then([&] { add(w.update, hidden); });
  norm("layer_output_norm", hidden);

  then([this, number] { checkFinite(hidden, text({"the result of layer ", number})); });
  prefix_.clear();
}

void Transformer::finish() { norm("output_norm", hidden); }

void Transformer::head(std::size_t first, std::size_t count, std::size_t rows, Matrix& logits) {
  then([&logits, rows, count] { logits.resize(rows, count); });
  const auto work = [this, &logits, first](std::size_t row, const Matrix& weights) {
    multiply(hidden, weights, logits, row - first, workspace_.panels);
  };
  read(headName(), rows, work, Window{first, count});
  then([this, &logits] {
    checkFinite(logits, "the logits");
    if (model_.logitCap == 0) return;
    for (float& logit : logits.all()) logit /= model_.logitCap;
    activate(kernels::Curve::tanh, false, logits);
    for (float& logit : logits.all()) logit *= model_.logitCap;
  });
}

std::string Transformer::headName() const { return nameOf(has("output") ? "output" : "token_embd"); }

void Transformer::lookUp(const char* role, float scale, std::size_t (*rowOf)(std::int32_t, std::size_t)) {
  if (!has(role)) return;
  read(nameOf(role), 0, [this, scale, rowOf](std::size_t first, const Matrix& table) {
    for (const Window& window : workspace_.batch.windows) {
      for (std::size_t position = 0; position < window.length; ++position) {
        const std::size_t row = rowOf(workspace_.batch.tokens[window.first + position], position);
        if (row < first || row >= first + table.rows()) continue;
        const std::span sum = hidden[window.first + position];
        for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += scale * table[row - first][i];
      }
    }
  });
}

void Transformer::norm(const char* role, Matrix& x, std::optional<Columns> columns) {
  if (!has(role)) return;
  const Columns taken = columns.value_or(Columns{0, hidden.columns()});
  read(nameOf(role), 0,
       [this, &x, taken](std::size_t, const Matrix& gains) { normalize(model_, gains.all(), taken, x); });
  bias(role, x, taken);
}

void Transformer::bias(const char* role, Matrix& x, Columns columns) {
  if (!has(role, "bias")) return;
  read(nameOf(role, "bias"), 0, [&x, columns](std::size_t, const Matrix& terms) { addBias(terms.all(), columns, x); });
}

void Transformer::linear(std::initializer_list<const char*> roles, const Matrix& x, Matrix& out) {
  std::vector<std::string> names;
  std::size_t width = 0;
  for (const char* role : roles) {
    if (has(role)) width += model_.shapes.at(names.emplace_back(nameOf(role))).first;
  }
  then([this, &x, &out, names, width] {
    checkFinite(x, "the input of " + names.front());
    if (workspace_.observer) workspace_.observer(names, x);
    out.resize(x.rows(), width);
  });
  std::size_t column = 0;
  for (const char* role : roles) {
    if (!has(role)) continue;
    read(nameOf(role), hidden.rows(), [this, &x, &out, column](std::size_t first, const Matrix& weights) {
      multiply(x, weights, out, column + first, workspace_.panels);
    });
    const std::size_t outputs = model_.shapes.at(nameOf(role)).first;
    bias(role, out, {column, outputs});
    column += outputs;
  }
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
    workspace_.schedule.with({index_, name, first, count, columns}, cost,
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

std::string Transformer::nameOf(const char* role, const char* part) const { return prefix_ + role + "." + part; }

bool Transformer::has(const char* role, const char* part) const { return model_.shapes.contains(nameOf(role, part)); }

}  // namespace quantscope::network
