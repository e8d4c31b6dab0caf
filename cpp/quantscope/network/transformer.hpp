#pragma once

#include <initializer_list>
#include <optional>

#include "quantscope/network/model.hpp"
#include "quantscope/network/schedule.hpp"

namespace quantscope::network {

/// The tokens of some windows, one window after another.
struct Batch {
  std::vector<std::int32_t> tokens;
  std::vector<Window> windows;
};

/// What the models of one pass share.
struct Workspace {
  Batch batch;
  Schedule schedule;
  /// If set, it is shown each input of a product, with the names of the matrices that read it.
  std::function<void(const std::vector<std::string>& names, const Matrix& input)> observer;
  /// Each holds a layer's values only until the next layer, of any model, starts.
  Matrix normed, wide, attended, update, panels;
};

/// One model's forward pass. Each method only writes its steps into the schedule.
class Transformer {
 public:
  Transformer(Model model, std::size_t index, Workspace& workspace);
  Transformer(const Transformer&) = delete;
  Transformer& operator=(const Transformer&) = delete;

  void embed();
  void layer(std::size_t number);
  /// The last norm. After it, `hidden` is what the head or the pooling reads.
  void finish();
  /// Writes the logits of `count` tokens from `first` on, for each of the `rows` rows that `hidden` then has.
  void head(std::size_t first, std::size_t count, std::size_t rows, Matrix& logits);

  [[nodiscard]] const Model& model() const { return model_; }
  /// A tied model's head is its token embedding.
  [[nodiscard]] std::string headName() const;
  /// The residual stream: a row for each token.
  Matrix hidden;

 private:
  using Work = std::function<void(std::size_t first, const Matrix& rows)>;

  /// Adds the rows of a table to `hidden`. `rowOf(token, position)` says which.
  void lookUp(const char* role, float scale, std::size_t (*rowOf)(std::int32_t, std::size_t));
  /// In place, on all the columns unless some are given.
  void norm(const char* role, Matrix& x, std::optional<Columns> columns = {});
  /// Those of the matrices that the model has, with their results side by side.
  void linear(std::initializer_list<const char*> roles, const Matrix& x, Matrix& out);
  void bias(const char* role, Matrix& x, Columns columns);

  /// Gives `work` a tensor's rows, a slab at a time. `tokens` is how many each value will meet.
  void read(const std::string& name, std::size_t tokens, const Work& work, std::optional<Window> rows = {});
  void checkFinite(const Matrix& values, const std::string& what) const;
  void then(std::function<void()> work) { workspace_.schedule.then(std::move(work)); }
  [[nodiscard]] std::string nameOf(const char* role, const char* part = "weight") const;
  [[nodiscard]] bool has(const char* role, const char* part = "weight") const;

  Model model_;
  std::size_t index_;
  Workspace& workspace_;
  std::string prefix_;  ///< Of the names in the layer that is being written down.
};

}  // namespace quantscope::network
