#include "quantscope/kernels/uniform.hpp"

namespace quantscope::kernels {
namespace {

void quantizeScalar(std::span<const float> values, const Runs& runs, const CodeRange& range, std::int32_t* codes) {
  forEachValue(values.size(), runs.length,
               [&](std::size_t i, std::size_t group) { codes[i] = quantizeOne(values[i], runs, group, range); });
}

void dequantizeScalar(std::span<const std::int32_t> codes, const Runs& runs, float* values) {
  forEachValue(codes.size(), runs.length,
               [&](std::size_t i, std::size_t group) { values[i] = dequantizeOne(codes[i], runs, group); });
}

}  // namespace

const Uniform Uniform::scalar{quantizeScalar, dequantizeScalar};

}  // namespace quantscope::kernels
