#include "quantscope/schemes/stored/dtypes.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "quantscope/error.hpp"
#include "quantscope/schemes/quantized.hpp"
#include "quantscope/schemes/stored/decoders.hpp"
#include "quantscope/schemes/stored/ggml/blocks.hpp"

namespace quantscope {
namespace {

float fromBool(int code) { return code != 0 ? 1.0F : 0.0F; }

/// These types have a bias one larger than usual, no infinity, and NaN in the place of -0.
template <int kExponentBits>
float fromFnuz(int code) {
  constexpr Minifloat kType{kExponentBits, 7 - kExponentBits, 127};
  return code == 128 ? std::numeric_limits<float>::quiet_NaN() : kType.decode(code) / 2;
}

template <class T>
constexpr Format integer(std::string_view dtype, int ggmlId = -1) {
  return {.family = "integer", .storage = {dtype, 1, sizeof(T), ggmlId, -1, decodeNumbers<T>}};
}
constexpr Format minifloat(std::string_view dtype, int blockValues, int blockBytes, Decoder decode) {
  return {.family = "minifloat", .storage = {dtype, blockValues, blockBytes, -1, -1, decode}};
}
template <int kValues, int kBytes, ggml::BlockDecoder kDecode>
constexpr Format ggmlType(std::string_view dtype, int ggmlId) {
  return {.family = "gguf",
          .storage = {dtype, kValues, kBytes, ggmlId, -1, ggml::decodeBlocks<kValues, kBytes, kDecode>}};
}

constexpr std::array kDecodeOnly{
    Format{.family = "integer", .storage = {"BOOL", 1, 1, -1, -1, decodeCodes<8, fromBool>}},
    integer<std::uint8_t>("U8"),
    integer<std::uint16_t>("U16"),
    integer<std::uint32_t>("U32"),
    integer<std::uint64_t>("U64"),
    integer<std::int8_t>("I8", 24),
    integer<std::int16_t>("I16", 25),
    integer<std::int32_t>("I32", 26),
    integer<std::int64_t>("I64", 27),
    Format{.family = "cast", .storage = {"F64", 1, 8, 28, -1, decodeF64}},
    Format{.family = "complex", .storage = {"C64", 1, 8}},
    minifloat("F8_E4M3FNUZ", 1, 1, decodeCodes<8, fromFnuz<4>>),
    minifloat("F8_E5M2FNUZ", 1, 1, decodeCodes<8, fromFnuz<5>>),
    Format{.family = "microscaling", .storage = {"F8_E8M0", 1, 1, -1, -1, decodeCodes<8, fromE8M0>}},
    minifloat("F6_E2M3", 4, 3, decodeMinifloats<kE2M3>),
    minifloat("F6_E3M2", 4, 3, decodeMinifloats<kE3M2>),
    minifloat("F4", 2, 1, decodeMinifloats<kE2M1>),
    ggmlType<32, 36, ggml::decodeQ81>("Q8_1", 9),
    ggmlType<256, 292, ggml::decodeQ8K>("Q8_K", 15),
    ggmlType<256, 66, ggml::decodeIq2Xxs>("IQ2_XXS", 16),
    ggmlType<256, 74, ggml::decodeIq2Xs>("IQ2_XS", 17),
    ggmlType<256, 98, ggml::decodeIq3Xxs>("IQ3_XXS", 18),
    ggmlType<256, 50, ggml::decodeIq1S>("IQ1_S", 19),
    ggmlType<256, 110, ggml::decodeIq3S>("IQ3_S", 21),
    ggmlType<256, 82, ggml::decodeIq2S>("IQ2_S", 22),
    ggmlType<256, 56, ggml::decodeIq1M>("IQ1_M", 29),
    ggmlType<256, 54, ggml::decodeTq10>("TQ1_0", 34),
    ggmlType<256, 66, ggml::decodeTq20>("TQ2_0", 35),
    ggmlType<32, 17, ggml::decodeMxfp4>("MXFP4", 39),
    ggmlType<64, 36, ggml::decodeNvfp4>("NVFP4", 40),
    ggmlType<128, 18, ggml::decodeQ10>("Q1_0", 41),
    ggmlType<64, 18, ggml::decodeQ20>("Q2_0", 42),
};

const Format* findStored(std::string_view dtype) {
  for (const std::span<const Format> rows : {formats(), decodeOnlyFormats()}) {
    const auto found = std::ranges::find(rows, dtype, [](const Format& row) { return row.storage.dtype; });
    if (found != rows.end() && !dtype.empty()) return &*found;
  }
  return nullptr;
}

void decodeWithCodec(const Format& format, StoredBytes bytes, std::span<float> values) {
  Packed packed;
  append(packed.data, bytes);
  MemoryReader reader(packed);
  decodeSlabs(*makeCodec(parseScheme(format.name), Shape({Index{values.size()}})), reader,
              [&](const Slab& slab, std::span<const std::int32_t>) {
                std::ranges::copy(slab.values, values.subspan(toSize(slab.first)).begin());
              });
}

}  // namespace

std::span<const Format> decodeOnlyFormats() { return kDecodeOnly; }

void decodeElements(std::string_view dtype, StoredBytes bytes, Index first, std::span<float> values) {
  const Format* format = findStored(dtype);
  if (format == nullptr || (format->storage.decode == nullptr && !format->encodes())) {
    fail(ErrorCode::invalidArgument, {"There is no decoder for the dtype ", dtype});
  }
  const Storage& storage = format->storage;
  const Index blocks = values.size() / storage.blockValues;
  if (values.size() % storage.blockValues != 0 || bytes.size() != blocks * storage.blockBytes) {
    fail(ErrorCode::invalidData, {bytes.size(), " bytes do not hold ", values.size(), " values"});
  }
  if (storage.decode != nullptr) return storage.decode(bytes, first, values);
  decodeWithCodec(*format, bytes, values);
}

}  // namespace quantscope
