#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "quantscope/matmul/panels/panel_part.hpp"
#include "quantscope/schemes/quantized.hpp"

namespace quantscope::matmul {

/// A Quantized as a source. It must outlive the source.
Source sourceOf(const Quantized& quantized);

/// An [n, k] matrix of weights in one scheme, ready to multiply and still at its packed size.
class Weights {
 public:
  explicit Weights(const Source& source);

  /// Adds rows of the same length and scheme. If it throws, the weights keep the rows that they had.
  void append(const Source& source);

  [[nodiscard]] const Scheme& scheme() const { return scheme_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t bytes() const;
  /// The Euclidean length of each row as it decodes.
  [[nodiscard]] std::span<const float> norms() const { return norms_; }

  /// How many rows of activations to pass at once: enough to reuse the weights, and few enough to stay in cache.
  [[nodiscard]] std::size_t blockRows() const;

  /// Writes x · wᵀ into `out`, which holds x.count × rows() values. A row's results do not depend on the other rows.
  /// With `wanted`, a flag for each row of weights, the results for the others are 0.
  void multiply(Rows<const float> x, std::span<float> out, const std::uint8_t* wanted = nullptr) const;

  /// Writes (a − its zero point) · (codes − theirs)ᵀ into `out`. A result outside int32 is an error.
  void multiplyExact(const IntRows& a, std::span<std::int32_t> out) const;

  /// Refuses rows of any length but the weights'.
  void checkLength(Index columns, const char* what) const;
  /// Refuses a scheme that has no integer product.
  void checkExact() const;

 private:
  void measure(std::span<const float> row);
  void multiplyParts(Rows<const float> x, std::span<float> out, const std::uint8_t* wanted) const;

  Scheme scheme_;
  std::size_t rows_ = 0;
  std::size_t columns_;
  std::optional<PanelLayout> layout_;
  std::vector<std::unique_ptr<Part>> parts_;
  std::vector<float> norms_;
};

/// Refuses NaN and infinity, naming the first.
void checkFinite(Rows<const float> values, const char* what);

double normOf(std::span<const float> values);

}  // namespace quantscope::matmul
