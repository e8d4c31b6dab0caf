#include "quantscope/matmul/requantize.hpp"

#include <algorithm>

#include "quantscope/matmul/panels/panel_part.hpp"

namespace quantscope::matmul {

void requantize(Rows<const std::int32_t> sums, const Requantization& stage, std::span<std::uint8_t> out) {
  const std::int32_t* sum = sums.data;
  std::uint8_t* code = out.data();
  const std::int64_t zeroPoint = stage.zeroPoint;
  const std::int64_t min = stage.min;
  const std::int64_t max = stage.max;
  for (std::size_t row = 0; row < sums.count; ++row) {
    Index column = 0;
    for (const auto& [bias, multiplier] : stage.channels) {
      const std::int32_t biased = checkedSum(std::int64_t{*sum++} + bias, sums.first + row, column++);
      *code++ = static_cast<std::uint8_t>(std::clamp(multiplier.apply(biased) + zeroPoint, min, max));
    }
  }
}

}  // namespace quantscope::matmul
