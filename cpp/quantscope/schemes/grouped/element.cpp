#include "quantscope/schemes/grouped/element.hpp"

#include <array>
#include <cmath>

#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"

namespace quantscope {

double Element::squaredError(const Range& range, std::span<const float> values, std::span<const float> weights) {
  const Parameters parameters = cover(range);
  codes_.resize(values.size());
  decoded_.resize(values.size());
  quantize(values, parameters.runs(), codes_.data());
  dequantize(codes_, parameters.runs(), decoded_.data());
  return kernels::active<kernels::Reduce>().squaredError(values, decoded_.data(),
                                                         weights.empty() ? nullptr : weights.data());
}

Range Element::ends(const Parameters& parameters) const {
  std::array<float, 2> values{};
  dequantize(std::array{traits_.lowestCode, traits_.highestCode}, parameters.runs(), values.data());
  return {values[0], values[1]};
}

Grid Element::grid(Index group, const Parameters& parameters) const {
  Grid grid{group, traits_.bits, parameters.scale * globalScale, parameters.offset, parameters.zeroPoint, {}};
  if (traits_.bits == 32) return grid;
  std::vector<std::int32_t> codes;
  std::int32_t code = traits_.lowestCode;
  if (code > traits_.highestCode) {  // Sign and magnitude: down to just before −0, then up from +0.
    for (; code > 1 << (traits_.bits - 1); --code) codes.push_back(code);
    code = 0;
  }
  for (; code <= traits_.highestCode; ++code) codes.push_back(code);
  dequantize(codes, parameters.runs(), extend(grid.levels, codes.size()).data());
  return grid;
}

float storeNarrow(FloatType type, float value, bool isScale) {
  if (std::isinf(storeUp(type, std::abs(value)))) {
    fail(ErrorCode::overflow,
         {isScale ? "The scale " : "The offset ", value, " is too large for ", nameOf(type), "; use scale=f32"});
  }
  return isScale ? storeUp(type, value) : storeDown(type, value);
}

void checkScales(std::span<const float> scales, Index first, ErrorCode code) {
  for (std::size_t i = 0; i < scales.size(); ++i) {
    if (scales[i] > 0 && std::isfinite(scales[i])) continue;
    fail(code, {"A scale must be finite and above 0, but that of group ", first + i, " is ", scales[i]});
  }
}

void checkOffsets(std::span<const float> offsets, Index first, ErrorCode code) {
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    if (!std::isfinite(offsets[i]))
      fail(code, {"An offset must be finite, but that of group ", first + i, " is ", offsets[i]});
  }
}

}  // namespace quantscope
