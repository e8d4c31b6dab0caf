#pragma once

#include <array>
#include <set>
#include <vector>

#include "quantscope/matmul/dense/panels.hpp"
#include "quantscope/stream/job.hpp"
#include "quantscope/stream/slab_cutter.hpp"

namespace quantscope::rounding {

/// What a matrix is multiplied by: a row x for each token, with a weight s for how much an error there matters. An
/// error e in a row of the matrix then costs e · H · eᵀ, where H = Σ s × xᵀ · x, damped.
///
/// Its results are in terms of sorted, scaled channels. They are in the order of H's rising diagonal, as far as that
/// keeps each slice together, and divided by the root of that diagonal, so that H has ones there however large a
/// channel is.
class Inputs final : public Job {
 public:
  /// The share of H's diagonal that is damping, at least. No pivot of H is smaller.
  static constexpr float kLeastPivot = 0.01F;

  /// As a job, it is fed two or more rows, which must be finite. So must the weights, which are not negative.
  /// The text `isThin` if it is too short or too repetitive to show how much the rows vary.
  /// The channels are cut into slices of each of `sliceWidths`, which are powers of two that divide their number.
  Inputs(std::size_t channels, std::vector<float> weights, bool isThin, std::set<std::size_t> sliceWidths);
  [[nodiscard]] bool done() const override { return pass_ == Pass::done; }
  void push(std::span<const float> values) override;

  [[nodiscard]] std::size_t tokens() const { return weights_.size(); }
  [[nodiscard]] const std::set<std::size_t>& sliceWidths() const { return sliceWidths_; }
  /// For each sorted channel: which it is, and what it is divided by.
  [[nodiscard]] const std::vector<std::size_t>& order() const { return order_; }
  [[nodiscard]] const std::vector<float>& scales() const { return scales_; }
  /// What those would be without the damping.
  [[nodiscard]] const std::vector<float>& sizes() const { return sizes_; }

  /// Writes H's rows from `first` on, which is a multiple of 16, in as many columns as `out` has.
  void writeMoments(std::size_t first, View out);
  /// For each row y of `series`, which has a value for each token, writes Σ s × y × x over the first half of the
  /// tokens, and over the second. It overwrites `series`.
  void correlate(View series, const std::array<View, 2>& out);

 private:
  enum class Pass : std::uint8_t { tokens, channels, values, done };

  void take(std::size_t token, std::span<const float> row);
  [[nodiscard]] View half(std::size_t index, View series) const;
  void sortChannels();
  void scaleChannels();

  Pass pass_ = Pass::tokens;
  bool isThin_;
  std::set<std::size_t> sliceWidths_;
  SlabCutter cutter_;
  std::vector<float> weights_;  ///< After the first pass, their roots.
  std::vector<double> energies_;
  std::vector<double> diagonal_;
  /// Σ s × x over each half of the tokens. A tied embedding's halves are its two uses, which differ in size and mean.
  std::array<std::vector<double>, 2> sums_;
  std::vector<std::size_t> order_;
  std::vector<float> scales_;
  std::vector<float> sizes_;
  /// Of the tokens. Each has a row for each sorted channel, weighted and scaled.
  std::array<Panels, 2> halves_ = {Panels(Panels::Precision::lengths), Panels(Panels::Precision::lengths)};
};

}  // namespace quantscope::rounding
