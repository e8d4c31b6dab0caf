#include "quantscope/kernels/codec/convert.hpp"
#include "quantscope/numeric/half.hpp"

namespace quantscope::kernels {
namespace {

template <float (*kDecode)(std::uint16_t)>
void decodeHalves(const std::uint8_t* bytes, std::span<float> values) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = kDecode(bytes[2 * i] | (bytes[2 * i + 1] << 8));
}

template <std::uint16_t (*kEncode)(float)>
void encodeHalves(std::span<const float> values, std::int32_t* codes) {
  for (std::size_t i = 0; i < values.size(); ++i) codes[i] = kEncode(values[i]);
}

void encodeMinifloatScalar(std::span<const float> values, const Runs& runs, float factor, const Minifloat& type,
                           std::int32_t* codes) {
  forEachValue(values.size(), runs.length, [&](std::size_t i, std::size_t group) {
    codes[i] = type.encode(values[i] / (runs.scales[group] * factor));
  });
}

void encodeCodebookScalar(std::span<const float> values, const Runs& runs, const Midpoints& midpoints,
                          std::int32_t* codes) {
  forEachValue(values.size(), runs.length, [&](std::size_t i, std::size_t group) {
    codes[i] = nearestLevel(values[i] / runs.scales[group], midpoints);
  });
}

void lookUpScalar(std::span<const std::int32_t> codes, const Runs& runs, float factor, const float* table,
                  float* values) {
  forEachValue(codes.size(), runs.length, [&](std::size_t i, std::size_t group) {
    values[i] = scaleLevel(table[codes[i]], runs.scales[group] * factor);
  });
}

}  // namespace

const Convert Convert::scalar{decodeHalves<fromF16>, decodeHalves<fromBf16>, encodeHalves<toF16>, encodeHalves<toBf16>,
                              encodeMinifloatScalar, encodeCodebookScalar,   lookUpScalar};

}  // namespace quantscope::kernels
