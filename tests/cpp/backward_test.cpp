#include "matrices.hpp"
#include "quantscope/network/backward/probes.hpp"
#include "quantscope/network/operations.hpp"
#include "quantscope/network/passes/recording.hpp"

namespace quantscope::network {
namespace {

using kernels::Curve;
using test::dotOf;
using test::Random;
using test::valuesOf;

constexpr std::size_t kWidth = 12, kInner = 20, kVocabulary = 14, kHeadSize = 6, kFirstToken = 100;

/// A model with random weights. `roles` are those of its norms and its optional matrices.
struct Tiny {
  Tiny(Model settings, const std::vector<std::string>& roles) : model(std::move(settings)) {
    const auto has = [&](const std::string& role) { return std::ranges::count(roles, role) > 0; };
    const auto optional = [&](const std::string& prefix, const std::string& role, std::size_t rows,
                              std::size_t columns) {
      if (has(role)) add(prefix + role, rows, columns);
    };
    add("token_embd", kVocabulary, kWidth);
    optional("", "position_embd", 8, kWidth);
    optional("", "output", kVocabulary, kWidth);
    for (const char* norm : {"token_embd_norm", "output_norm"}) optional("", norm, 1, kWidth);
    for (std::size_t layer = 0; layer < model.layers; ++layer) {
      const std::string prefix = "blk." + std::to_string(layer) + ".";
      add(prefix + "attn_q", model.heads.queries * kHeadSize, kWidth);
      add(prefix + "attn_k", model.heads.keys * kHeadSize, kWidth);
      add(prefix + "attn_v", model.heads.keys * kHeadSize, kWidth);
      add(prefix + "attn_output", kWidth, model.heads.queries * kHeadSize);
      optional(prefix, "ffn_gate", kInner, kWidth);
      add(prefix + "ffn_up", kInner, kWidth);
      add(prefix + "ffn_down", kWidth, kInner);
      for (const char* norm : {"attn_q_norm", "attn_k_norm"}) optional(prefix, norm, 1, kHeadSize);
      for (const char* norm :
           {"attn_norm", "ffn_norm", "post_attention_norm", "post_ffw_norm", "attn_output_norm", "layer_output_norm"}) {
        optional(prefix, norm, 1, kWidth);
      }
    }
  }

  void add(const std::string& stem, std::size_t rows, std::size_t columns) {
    const bool isTable = stem.ends_with("_embd");
    const bool joinsStream = stem.ends_with("_down") || stem.ends_with("_output");
    const auto terms = static_cast<double>(isTable ? 1 : columns * (joinsStream ? model.layers : 1));
    std::vector<float> values = random.normal(rows * columns, rows == 1 ? 0.2 : 1 / std::sqrt(terms));
    for (float& value : values) value += rows == 1 ? 1 : 0;
    put(stem + ".weight", rows, values);
    if (model.centresNorms && !isTable && stem != "output")
      put(stem + ".bias", 1, random.normal(rows == 1 ? columns : rows, 0.2));
  }

  void put(const std::string& name, std::size_t rows, const std::vector<float>& values) {
    model.shapes[name] = {rows, values.size() / rows};
    tensors[name] = values;
  }

  void feed(Schedule& schedule) const {
    while (const Slice* slice = schedule.advance()) {
      schedule.push(
          std::span(tensors.at(slice->name)).subspan(slice->first * slice->columns, slice->rows * slice->columns));
    }
  }

  /// The logits, or the pooled embeddings.
  [[nodiscard]] Matrix outputs() const {
    Workspace workspace = {batch, {}, {}};
    Places scratch;
    Transformer forward(model, 0, workspace, scratch);
    forward.run(embeddingSteps(model));
    for (std::size_t layer = 0; layer < model.layers; ++layer) forward.layer(layer);
    forward.run(finalSteps(model));
    Matrix out;
    if (model.pooling == Pooling::none) forward.head({0, kVocabulary}, {0, batch.tokens.size()}, out);
    feed(workspace.schedule);
    if (model.pooling != Pooling::none) pool(model.pooling, batch.windows, forward.hidden, out);
    return out;
  }

  Model model;
  Batch batch = {{3, 1, 4, 0, 5, 9, 2, 6, 13, 7, 8}, {{0, 7}, {7, 4}}};
  std::map<std::string, std::vector<float>> tensors;
  Random random{1};
};

Tiny tinyModel(std::string_view family) {
  Model model;
  model.layers = family == "deep" ? 33 : 2;
  model.heads = {4, 2, kHeadSize, 0.4F, true};
  model.epsilon = 1e-5;
  model.rotation = {kHeadSize, false, 20, 1, 0, {}};
  if (family == "llama" || family == "deep")
    return {model, {"output", "output_norm", "attn_norm", "ffn_norm", "ffn_gate"}};
  if (family == "gemma") {
    model.activation = Curve::geluTanh;
    model.rotation = {kHeadSize, true, 20, 4, 16, {}};
    model.embeddingScale = 1.5F;
    model.logitCap = 2;
    model.slidingWindow = 3;
    model.fullEvery = 2;
    return {model,
            {"output", "output_norm", "attn_norm", "ffn_norm", "ffn_gate", "attn_q_norm", "attn_k_norm",
             "post_attention_norm", "post_ffw_norm"}};
  }
  model.centresNorms = true;
  model.activation = Curve::gelu;
  model.rotation.dimensions = family == "neox" ? 2 : 0;
  model.parallelResidual = family == "neox";
  if (family == "neox") return {model, {"output", "output_norm", "attn_norm", "ffn_norm"}};
  model.heads.causal = false;
  model.pooling = family == "bert" ? Pooling::mean : Pooling::first;
  return {model, {"position_embd", "token_embd_norm", "attn_output_norm", "layer_output_norm"}};
}

}  // namespace

TEST_CASE("the backward pass agrees with finite differences", "[backward]") {
  const char* family = GENERATE("llama", "gemma", "neox", "bert", "bert, first token", "deep");
  CAPTURE(family);
  Tiny tiny = tinyModel(family);
  Recording recording(tiny.model, tiny.batch, {}, kFirstToken);
  tiny.feed(recording.schedule());
  const Matrix& gradients = recording.embeddingGradients();

  const Matrix probes = tiny.outputs();
  for (std::size_t row = 0; row < probes.rows(); ++row) {
    if (tiny.model.pooling == Pooling::none) probeLogits(probes[row], 0, kFirstToken + row);
    if (tiny.model.pooling != Pooling::none) probeEmbedding(probes[row], kFirstToken + tiny.batch.windows[row].first);
  }

  // Along the gradient itself, and along other directions, which would show what it lacks.
  constexpr float kStep = 0.02F;
  const std::vector<float> table = tiny.tensors["token_embd.weight"];
  const double size = std::sqrt(dotOf(gradients.all(), gradients.all()));
  REQUIRE(size > 0.05);
  for (int trial = 0; trial < 4; ++trial) {
    std::vector<float> direction = trial == 0 ? valuesOf(gradients) : tiny.random.normal(gradients.all().size());
    const double length = std::sqrt(dotOf(direction, direction));
    for (float& value : direction) value *= static_cast<float>((trial == 0 ? 2 : 6) / length);
    const auto lossAt = [&](float step) {
      for (std::size_t i = 0; i < direction.size(); ++i) {
        const std::size_t at = tiny.batch.tokens[i / kWidth] * kWidth + i % kWidth;
        tiny.tensors["token_embd.weight"][at] = table[at] + step * direction[i];
      }
      return dotOf(probes.all(), tiny.outputs().all());
    };
    const double slope = (lossAt(kStep) - lossAt(-kStep)) / (2 * kStep);
    CHECK(dotOf(gradients.all(), direction) == Approx(slope).margin(0.02 * size));
  }
}

TEST_CASE("the outputs' moments are of unit gradients, and add up exactly over windows", "[backward]") {
  constexpr std::size_t kOutputs = 70, kBlock = 64, kCount = 9;
  const Matrix gradients = test::matrixOf(test::Random(1).normal(kCount * kOutputs), kOutputs);
  std::ranges::fill(gradients[2], 0.0F);
  std::vector<float> rowPowers(kOutputs);
  std::vector<float> powers(kCount);
  for (std::size_t i = 0; i < kOutputs; ++i) {
    rowPowers[i] = static_cast<float>(1 + i % 3);
    for (std::size_t token = 0; token < kCount; ++token)
      powers[token] += gradients[token][i] * gradients[token][i] * rowPowers[i];
  }
  const std::vector<Window> windows = {{0, 5}, {5, 4}};
  const auto momentsOf = [&](std::span<const Window> some) {
    return outputMoments(gradients.view(), rowPowers, powers, some);
  };
  const OutputMoments both = momentsOf(windows);
  const OutputMoments first = momentsOf({&windows[0], 1});
  const OutputMoments second = momentsOf({&windows[1], 1});
  REQUIRE(both.size() == kBlock * kBlock);
  for (std::size_t at = 0; at < both.size(); at += 13) {
    const std::size_t i = at / kBlock, j = at % kBlock;
    double sum = 0;
    for (std::size_t token = 0; token < kCount; ++token)
      sum += token == 2 ? 0 : gradients[token][i] * gradients[token][j] / powers[token];
    REQUIRE(both[at] == Approx(sum * std::sqrt(rowPowers[i] * rowPowers[j])).margin(1e-4));
    REQUIRE(both[at] == second[at] + first[at]);
  }
}

TEST_CASE("a probe's mean square is twice the loss of a small change", "[backward]") {
  constexpr std::size_t kLength = 70, kProbes = 1500;
  Random random(2);
  const std::vector<float> outputs = random.normal(kLength, 2);
  const std::vector<float> change = random.normal(kLength, 0.01);
  std::vector<float> changed = outputs;
  for (std::size_t i = 0; i < kLength; ++i) changed[i] += change[i];
  const auto estimate = [&](auto probe) {
    double sum = 0;
    for (std::size_t seed = 0; seed < kProbes; ++seed) {
      std::vector<float> g = outputs;
      probe(g, seed);
      sum += std::pow(dotOf(g, change), 2) / 2;
    }
    return sum / kProbes;
  };

  double before = 0, after = 0, meanChange = 0;
  for (std::size_t i = 0; i < kLength; ++i) {
    before += std::exp(outputs[i]);
    after += std::exp(static_cast<double>(outputs[i]) + change[i]);
    meanChange += std::exp(outputs[i]) * static_cast<double>(change[i]);
  }
  const double divergence = std::log(after / before) - meanChange / before;
  CHECK(estimate([](std::span<float> g, std::size_t seed) { probeLogits(g, 0, seed); }) ==
        Approx(divergence).epsilon(0.1));
  const double cosine = dotOf(outputs, changed) / std::sqrt(dotOf(outputs, outputs) * dotOf(changed, changed));
  CHECK(estimate(probeEmbedding) == Approx(1 - cosine).epsilon(0.1));
}

}  // namespace quantscope::network
