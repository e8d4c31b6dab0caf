#pragma once

#include <memory>
#include <vector>

#include "quantscope/matmul/panels/column_fold.hpp"
#include "quantscope/matmul/panels/layout.hpp"
#include "quantscope/matmul/part.hpp"

namespace quantscope::matmul {

/// Activations that are already 8-bit codes.
struct IntRows : Rows<const std::uint8_t> {
  bool isSigned = false;
  int zeroPoint = 0;  ///< Within the codes' range.
};

[[noreturn]] void failOverflow(std::int64_t sum, Index row, Index column);

/// The sum as an int32, or an overflow error that names its place in the result.
[[gnu::always_inline]] inline std::int32_t checkedSum(std::int64_t sum, Index row, Index column) {
  if (sum != static_cast<std::int32_t>(sum)) failOverflow(sum, row, column);
  return static_cast<std::int32_t>(sum);
}

/// Weights that are rearranged for the kernels. pack.cpp fills them; code_sweep.cpp and word_sweep.cpp multiply.
class PanelPart final : public Part {
 public:
  explicit PanelPart(const PanelLayout& layout) : layout_(layout) {}
  [[nodiscard]] std::size_t rows() const override { return rows_; }
  [[nodiscard]] std::size_t bytes() const override { return panels_.size() * layout_.bytes + fold_.bytes(); }
  bool append(const Source& source, const RowSink& check) override;
  void multiply(Rows<const float> x, Results<float> out, const std::uint8_t* wanted) const override;

  /// Writes (a − its zero point) · (codes − theirs)ᵀ. The layout must be exact.
  void multiplyExact(const IntRows& a, Results<std::int32_t> out) const;

 private:
  void multiplyAsWords(Rows<const float> x, Results<float> out, const std::uint8_t* wanted) const;

  PanelLayout layout_;
  /// One allocation each, so that appending never copies the weights or holds room to spare.
  std::vector<Panel> panels_;
  std::size_t rows_ = 0;
  ColumnFold fold_;
};

}  // namespace quantscope::matmul
