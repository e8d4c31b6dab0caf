#pragma once

#include "quantscope/matmul/part.hpp"

namespace quantscope::matmul {

/// Weights in any scheme. They stay as they were encoded, and each product decodes them a slab at a time, into f32.
class GeneralPart final : public Part {
 public:
  [[nodiscard]] std::size_t rows() const override { return toSize(shape_.rows()); }
  [[nodiscard]] std::size_t bytes() const override;
  bool append(const Source& source, const RowSink& check) override;
  void multiply(Rows<const float> x, Results<float> out, const std::uint8_t* wanted) const override;

 private:
  Scheme scheme_;
  Shape shape_ = {0, 0};
  Packed packed_;
};

}  // namespace quantscope::matmul
