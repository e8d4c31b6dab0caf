#include "quantscope/kernels/codec/uniform.hpp"

namespace quantscope::kernels {
namespace {

template <class Code>
void quantizeScalar(std::span<const float> values, const Runs& runs, const CodeRange& range, Code* codes) {
  forEachValue(values.size(), runs.length, [&](std::size_t i, std::size_t group) {
    codes[i] = static_cast<Code>(quantizeOne(values[i], runs, group, range));
  });
}

void dequantizeScalar(std::span<const std::int32_t> codes, const Runs& runs, float* values) {
  forEachValue(codes.size(), runs.length,
               [&](std::size_t i, std::size_t group) { values[i] = dequantizeOne(codes[i], runs, group); });
}

}  // namespace

const Uniform Uniform::scalar{quantizeScalar<std::int32_t>, quantizeScalar<std::uint8_t>, dequantizeScalar};

}  // namespace quantscope::kernels
