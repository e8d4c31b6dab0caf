#pragma once

#include "quantscope/kernels/matmul/dots.hpp"
#include "quantscope/matmul/dense/matrix.hpp"
#include "quantscope/matmul/panels/layout.hpp"

namespace quantscope {

/// A matrix of floats, laid out as the weights of products. They are multiplied as 16-bit words wherever the values are
/// even enough (kernels/matmul/words.hpp). A row of results does not depend on the other rows of `x`.
class Panels {
 public:
  /// What a result's error must be small beside. For `lengths`, outliers need not be multiplied in f32, which is
  /// slower.
  enum class Precision : std::uint8_t {
    results,  ///< Typical results, even where an outlier meets zeros.
    lengths,  ///< The product of its two rows' lengths.
  };

  Panels() = default;
  explicit Panels(Precision precision) : precision_(precision) {}

  /// Leaves the values unspecified. They must not change after a product.
  void resize(std::size_t rows, std::size_t columns);
  Panels& assign(View weights);
  Panels& assignTransposed(View weights);

  [[nodiscard]] float& at(std::size_t row, std::size_t column) const {
    return values_[row / kernels::kPanelRows][column * kernels::kPanelRows + row % kernels::kPanelRows];
  }

  /// Copies out rows, from one that starts a panel.
  void read(std::size_t first, View out) const;

  /// out = x · weightsᵀ, for as many of the first weights as `out` has columns.
  void multiply(View x, View out) const;
  /// The same, times `factor`, added to `sum`.
  void addProduct(float factor, View x, View sum);

 private:
  Precision precision_ = Precision::results;
  matmul::PanelLayout layout_;
  Matrix values_;  ///< A row for each panel.
  Matrix product_;
};

}  // namespace quantscope
