#pragma once

#include "quantscope/matmul/panels/panel_part.hpp"
#include "quantscope/matmul/store.hpp"

namespace quantscope::matmul {

/// Rows that are rearranged for the kernels, with nothing lost.
class PanelStore final : public Store {
 public:
  PanelStore(const Row& first, const PanelLayout& layout);
  /// The layout must be exact.
  void multiplyExact(const IntRows& a, Results<std::int32_t> out) const;
  [[nodiscard]] Accuracy accuracy() const override;

 private:
  void pack(const Row& row, Panel& memory, std::size_t lane) override;
  void unpack(const std::uint8_t* panel, std::size_t lane, Row& row) const override;
  void multiplyAsGiven(const Selection& rows, Rows<const float> x, Results<float> out) const override;

  PanelLayout layout_;
  ColumnFold fold_;
};

}  // namespace quantscope::matmul
