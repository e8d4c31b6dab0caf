#include "quantscope/network/steps.hpp"

#include <optional>

#include "quantscope/error.hpp"

namespace quantscope::network {
namespace {

using enum Place;

/// Lists steps, and leaves out those whose tensors the model lacks.
class Listing {
 public:
  Listing(const Model& model, std::string prefix) : model_(model), prefix_(std::move(prefix)) {}

  [[nodiscard]] bool has(const char* role) const { return !nameOf(role).empty(); }
  void then(Step step) { steps.push_back(std::move(step)); }

  void lookUp(const char* role, LookUp::By by, float scale = 1) {
    if (has(role)) then(LookUp{nameOf(role), by, scale});
  }

  void norm(const char* role, Place x, std::optional<Columns> columns = {}) {
    if (has(role)) then(Norm{nameOf(role), nameOf(role, "bias"), x, columns.value_or(Columns{0, model_.width()})});
  }

  void linear(std::initializer_list<const char*> roles, Place x, Place out, bool addsToHidden = false) {
    Linear step = {{}, x, out, addsToHidden};
    for (const char* role : roles) {
      if (!has(role)) continue;
      const Columns outputs = {step.matrices.empty() ? 0 : step.width(), model_.shapes.at(nameOf(role)).first};
      step.matrices.push_back({nameOf(role), nameOf(role, "bias"), outputs});
    }
    then(step);
  }

  Steps steps;

 private:
  [[nodiscard]] std::string nameOf(const char* role, const char* part = "weight") const {
    const std::string name = prefix_ + role + "." + part;
    return model_.shapes.contains(name) ? name : "";
  }

  const Model& model_;
  std::string prefix_;
};

}  // namespace

std::vector<std::string> Linear::names() const {
  std::vector<std::string> all;
  all.reserve(matrices.size());
  for (const Projection& matrix : matrices) all.push_back(matrix.name);
  return all;
}

Steps embeddingSteps(const Model& model) {
  Listing list(model, "");
  list.lookUp("token_embd", LookUp::By::token, model.embeddingScale);
  list.lookUp("token_types", LookUp::By::nothing);
  list.lookUp("position_embd", LookUp::By::position);
  list.norm("token_embd_norm", hidden);
  return list.steps;
}

Steps layerSteps(const Model& model, std::size_t number) {
  Listing list(model, text({"blk.", number, "."}));
  const Heads& heads = model.heads;

  // Attention.
  list.then(Copy{hidden, normed});
  list.norm("attn_norm", normed);
  list.linear({"attn_qkv", "attn_q", "attn_k", "attn_v"}, normed, wide);
  list.norm("attn_q_norm", wide, Columns{0, heads.queries * heads.size});
  list.norm("attn_k_norm", wide, Columns{heads.queries * heads.size, heads.keys * heads.size});
  list.then(Attention{model.slidingWindow > 0 && (number + 1) % model.fullEvery != 0});
  list.linear({"attn_output"}, attended, update, !list.has("post_attention_norm"));
  list.norm("post_attention_norm", update);
  if (model.parallelResidual) list.then(Copy{hidden, normed});
  list.then(Add{});
  list.norm("attn_output_norm", hidden);

  // The feed-forward network.
  if (!model.parallelResidual) list.then(Copy{hidden, normed});
  list.norm("ffn_norm", normed);
  list.linear({"ffn_gate", "ffn_up"}, normed, wide);
  list.then(Activation{list.has("ffn_gate")});
  list.linear({"ffn_down"}, wide, update, !list.has("post_ffw_norm"));
  list.norm("post_ffw_norm", update);
  list.then(Add{});
  list.norm("layer_output_norm", hidden);
  return list.steps;
}

Steps finalSteps(const Model& model) {
  Listing list(model, "");
  list.norm("output_norm", hidden);
  return list.steps;
}

}  // namespace quantscope::network
