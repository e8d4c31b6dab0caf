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

/// Some panels of a PanelStore, for one product. code_sweep.cpp and word_sweep.cpp multiply.
class PanelPart {
 public:
  PanelPart(const PanelLayout& layout, const ColumnFold& fold, std::span<const Panel> panels, std::size_t rows)
      : layout_(layout), fold_(fold), panels_(panels), rows_(rows) {}

  /// Writes x · wᵀ. With `wanted`, a flag for each row of weights, it may skip those that are not.
  void multiply(Rows<const float> x, Results<float> out, const std::uint8_t* wanted) const;
  /// Writes (a − its zero point) · (codes − theirs)ᵀ. The layout must be exact.
  void multiplyExact(const IntRows& a, Results<std::int32_t> out) const;

 private:
  void multiplyAsWords(Rows<const float> x, Results<float> out, const std::uint8_t* wanted) const;

  const PanelLayout& layout_;
  const ColumnFold& fold_;
  std::span<const Panel> panels_;
  std::size_t rows_;
};

}  // namespace quantscope::matmul
