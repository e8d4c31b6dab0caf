#include "quantscope/schemes/stored/dtypes.hpp"

#include <limits>
#include <numeric>

#include "quantscope/error.hpp"
#include "quantscope/schemes/quantized.hpp"
#include "quantscope/schemes/stored/patches.hpp"
#include "support.hpp"

using namespace quantscope;
using Bytes = std::vector<std::uint8_t>;
using Floats = std::vector<float>;

namespace {

Floats decoded(std::string_view dtype, const Bytes& bytes, std::size_t count) {
  Floats values(count);
  decodeElements(dtype, bytes, 100, values);
  return values;
}

/// Reads from an odd address, as a tensor in a file may lie.
template <class T>
Floats decodedFrom(std::string_view dtype, const std::vector<T>& elements) {
  Bytes bytes(1 + (elements.size() * sizeof(T)));
  std::memcpy(&bytes[1], elements.data(), bytes.size() - 1);
  Floats values(elements.size());
  decodeElements(dtype, std::span(bytes).subspan(1), 100, values);
  return values;
}

Floats scaled(const Patches& patches, const Floats& scales, Index first, std::size_t count) {
  Floats values(count, 1);
  applyScales(patches, std::span(scales).subspan(toSize(patches.firstScaleAt(first))), first, values);
  return values;
}

}  // namespace

TEST_CASE("Integers decode to the nearest float") {
  CHECK(decoded("BOOL", {0, 1, 2}, 3) == Floats{0, 1, 1});
  CHECK(decoded("U8", {0, 128, 255}, 3) == Floats{0, 128, 255});
  CHECK(decoded("I8", {127, 128, 255}, 3) == Floats{127, -128, -1});
  CHECK(decodedFrom<std::int16_t>("I16", {-32768, 5}) == Floats{-32768, 5});
  CHECK(decodedFrom<std::uint16_t>("U16", {65535}) == Floats{65535});
  CHECK(decodedFrom<std::int32_t>("I32", {-16777217}) == Floats{-16777216});
  CHECK(decodedFrom<std::uint32_t>("U32", {4294967295U}) == Floats{0x1p32F});
  CHECK(decodedFrom<std::uint64_t>("U64", {~std::uint64_t{0}}) == Floats{0x1p64F});
  // Rounding through a double would lose the last bit, and then round this tie down.
  CHECK(decodedFrom<std::int64_t>("I64", {-((1LL << 60) + (1LL << 36) + 1)}) == Floats{-0x1.000002p60F});
}

TEST_CASE("An F64 is too large exactly where it would round to infinity") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  CHECK(decodedFrom<double>("F64", {0x1.fffffefffffffp127, 1e-60}) == Floats{std::numeric_limits<float>::max(), 0});
  CHECK(std::isinf(decodedFrom<double>("F64", {kInfinity})[0]));
  CHECK_THROWS_WITH(decodedFrom<double>("F64", {1, -0x1.ffffffp127}), Catch::Contains("index 101"));
}

TEST_CASE("Narrow floats decode to their smallest and largest values, and NaN") {
  CHECK(decodedFrom<std::uint16_t>("F16", {1, 0xFBFF}) == Floats{0x1p-24F, -65504});
  CHECK(decodedFrom<std::uint16_t>("BF16", {0x3FC0, 0xC000}) == Floats{1.5F, -2});
  CHECK(decoded("F8_E4M3", {1, 0xFE}, 2) == Floats{0x1p-9F, -448});
  CHECK(decoded("F8_E5M2", {1, 0xFB}, 2) == Floats{0x1p-16F, -57344});
  CHECK(decoded("F8_E4M3FNUZ", {1, 0xFF}, 2) == Floats{0x1p-10F, -240});
  CHECK(decoded("F8_E5M2FNUZ", {1, 0xFF}, 2) == Floats{0x1p-17F, -57344});
  CHECK(decoded("F8_E8M0", {0, 127, 254}, 3) == Floats{0x1p-127F, 1, 0x1p127F});
  CHECK(std::isnan(decoded("F8_E4M3", {0x7F}, 1)[0]));
  CHECK(std::isnan(decoded("F8_E4M3FNUZ", {0x80}, 1)[0]));
  CHECK(std::isnan(decoded("F8_E8M0", {0xFF}, 1)[0]));
}

TEST_CASE("Types narrower than a byte start in the low bits") {
  CHECK(decoded("F4", {0x71, 0xF2}, 4) == Floats{0.5F, 6, 1, -6});
  const Bytes codes{0xC1, 0xF7, 0x23};  // 1, 31, 63, 8
  CHECK(decoded("F6_E2M3", codes, 4) == Floats{0.125F, 7.5F, -7.5F, 1});
  CHECK(decoded("F6_E3M2", codes, 4) == Floats{0.0625F, 28, -28, 0.5F});
}

TEST_CASE("An MXFP4 block keeps its second half in the high bits") {
  Bytes block(17);
  block[0] = 128;
  block[2] = 0xF1;
  Floats expected(32);
  expected[1] = 1;
  expected[17] = -12;
  CHECK(decoded("MXFP4", block, 32) == expected);
}

TEST_CASE("Any bytes are a block of a GGUF type, and blocks decode apart") {
  for (const Format& format : decodeOnlyFormats()) {
    if (format.family != "gguf") continue;
    const Storage& storage = format.storage;
    CAPTURE(storage.dtype);
    // All ones select the last point of a codebook. The second block has finite scales.
    Bytes bytes(storage.blockBytes, 0xFF);
    const Bytes second(storage.blockBytes, 0x35);
    append(bytes, second);
    const Floats both = decoded(storage.dtype, bytes, 2 * storage.blockValues);
    CHECK(Floats(both.begin() + storage.blockValues, both.end()) ==
          decoded(storage.dtype, second, storage.blockValues));
  }
}

TEST_CASE("An IQ2_XXS run takes its eighth sign from the parity of the others") {
  Bytes block(66);
  block[1] = 0x3C;  // The scale is 1.
  block[2] = 1;     // The point is 43, 8, 8, …
  block[6] = 2;     // The second value is negative.
  block[9] = 0x10;  // The group's scale is 3 / 8.
  Floats expected(256, 1);
  std::fill_n(expected.begin(), 32, 3);
  expected[0] = 16.125F;
  expected[1] = expected[7] = -3;
  CHECK(decoded("IQ2_XXS", block, 256) == expected);
}

TEST_CASE("A format's stored type decodes its data as its codec does") {
  Floats values(512);
  std::iota(values.begin(), values.end(), -200.0F);
  for (const Format& format : formats()) {
    if (format.storage.dtype.empty()) continue;
    CAPTURE(format.name);
    const Scheme scheme = parseScheme(text({format.name, format.minifloat == nullptr ? "" : ":scale=none"}));
    const Quantized quantized = quantize(values, Shape({2, 256}), scheme);
    CHECK(decoded(format.storage.dtype, quantized.packed.data, values.size()) == dequantize(quantized));
  }
}

TEST_CASE("Bytes that do not hold the values are refused") {
  CHECK_THROWS_WITH(decoded("F32", {1, 2, 3}, 1), Catch::Contains("3 bytes"));
  CHECK_THROWS_WITH(decoded("F4", {1}, 3), Catch::Contains("3 values"));
  CHECK_THROWS_WITH(decoded("MXFP4", Bytes(17), 33), Catch::Contains("33 values"));
  CHECK_THROWS_WITH(decoded("F7", {1}, 1), Catch::Contains("F7"));
}

TEST_CASE("Scales cover patches that restart with each matrix, wherever a chunk is cut") {
  const Patches patches{.columns = 3, .period = 3, .patchRows = 2, .patchColumns = 2};
  Floats scales(8);
  std::iota(scales.begin(), scales.end(), 1.0F);
  const Floats expected{1, 1, 2, 1, 1, 2, 3, 3, 4, 5, 5, 6, 5, 5, 6, 7, 7, 8};
  for (std::size_t first = 0; first < expected.size(); ++first) {
    for (std::size_t count = 0; first + count <= expected.size(); ++count) {
      const auto wanted = std::span(expected).subspan(first, count);
      CHECK(scaled(patches, scales, first, count) == Floats(wanted.begin(), wanted.end()));
    }
  }
  CHECK_THROWS_WITH(scaled(patches, scales, 0, 19), Catch::Contains("index 18"));
}
