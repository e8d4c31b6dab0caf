#pragma once

#include <array>
#include <optional>

#include "quantscope/matmul/dense/panels.hpp"
#include "quantscope/network/schedule.hpp"
#include "quantscope/network/steps.hpp"

namespace quantscope::network {

/// The tokens of some windows, one window after another.
struct Batch {
  std::vector<std::int32_t> tokens;
  std::vector<Window> windows;

  /// Calls `use(row, the table's row)` for each token.
  void forEachLookUp(LookUp::By by, const std::function<void(std::size_t, std::size_t)>& use) const;
};

/// What the models of one pass share.
struct Workspace {
  Batch batch;
  Schedule schedule;
  Panels panels;
};

/// A matrix for each Place.
struct Places {
  Matrix& operator[](Place place) { return matrices[static_cast<std::size_t>(place)]; }
  std::array<Matrix, 5> matrices;
};

/// One model's forward pass. Its methods only write work into the schedule.
class Transformer {
 public:
  /// `index` is the model's number in the schedule's slices. Of `scratch`, it uses all but `hidden`, and only within a
  /// layer. So models that take turns by whole layers can share it.
  Transformer(Model model, std::size_t index, Workspace& workspace, Places& scratch);
  Transformer(const Transformer&) = delete;
  Transformer& operator=(const Transformer&) = delete;

  void run(const Step& step);
  void run(const Steps& steps);
  /// Runs the layer's steps, and checks the result. `before` is called ahead of each step.
  void layer(std::size_t number, const std::function<void(const Step&)>& before = {});
  /// Writes the logits of some tokens of the vocabulary, for some rows of `hidden`.
  void head(Window tokens, Window rows, Matrix& logits);

  using Work = std::function<void(std::size_t first, const Matrix& rows)>;
  /// Gives `work` a tensor's rows, a slab at a time. `tokens` is how many each value will meet.
  void read(const std::string& name, std::size_t tokens, const Work& work, std::optional<Window> rows = {});
  void then(std::function<void()> work) { workspace.schedule.then(std::move(work)); }
  void checkFinite(const Matrix& values, const std::string& what) const;

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] Matrix& at(Place place) { return place == Place::hidden ? hidden : scratch_[place]; }

  Matrix hidden;
  Workspace& workspace;
  /// Whose weights the steps ask for, from when it is set.
  std::size_t index;

 private:
  void follow(const LookUp& step);
  void follow(const Copy& step);
  void follow(const Add& step);
  void follow(const Norm& step);
  void follow(const Linear& step);
  void follow(const Attention& step);
  void follow(const Activation& step);
  void bias(const std::string& name, Matrix& x, Columns columns);

  Model model_;
  Places& scratch_;
};

}  // namespace quantscope::network
