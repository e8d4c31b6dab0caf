#include "quantscope/schemes/formats.hpp"

#include <array>
#include <cmath>

#include "quantscope/numeric/minifloat.hpp"
#include "quantscope/schemes/binary.hpp"
#include "quantscope/schemes/gguf/gguf_codec.hpp"
#include "quantscope/schemes/gguf/layouts.hpp"
#include "quantscope/schemes/grouped/adaptive.hpp"
#include "quantscope/schemes/grouped/floats.hpp"
#include "quantscope/schemes/grouped/grouped_codec.hpp"
#include "quantscope/schemes/grouped/grouping.hpp"
#include "quantscope/schemes/grouped/integer.hpp"
#include "quantscope/schemes/stored/decoders.hpp"

namespace quantscope {
namespace {

using kernels::Cells;

constexpr std::string_view kIntKeys = "mode codes axis block flat tile scale round fit";
constexpr std::string_view kUintKeys = "mode axis block flat tile scale round fit";
constexpr std::string_view kScaledKeys = "axis block flat tile scale fit";

constexpr Format integer(std::string_view name, int bits, bool isSigned) {
  return {.name = name,
          .family = "integer",
          .bits = bits,
          .keys = isSigned ? kIntKeys : kUintKeys,
          .summary = isSigned ? "Signed integers, symmetric unless mode says otherwise"
                              : "Unsigned integers with a zero point",
          .defaults = isSigned ? "" : "mode=affine",
          .isSigned = isSigned,
          .cells = bits == 4 || bits == 8 ? Cells::pairs
                   : bits <= 6            ? std::optional(Cells::fields)
                                          : std::nullopt,
          .element = integerElement};
}
constexpr Format sInt(std::string_view name, int bits) { return integer(name, bits, true); }
constexpr Format uInt(std::string_view name, int bits) { return integer(name, bits, false); }
constexpr Format fixed(std::string_view name, int bits) {
  return {.name = name,
          .family = "fixed",
          .bits = bits,
          .keys = "frac tile round",
          .summary = "Two's-complement fixed point",
          .isSigned = true,
          .element = fixedPointElement};
}
constexpr Format cast(std::string_view name, FloatType type, const Storage& storage, std::string_view summary) {
  return {.name = name,
          .family = "cast",
          .bits = 8 * storage.blockBytes,
          .keys = "tile",
          .summary = summary,
          .rowsIndependent = true,
          .cells = Cells::floats,
          .storage = storage,
          .element = castElement,
          .castType = type};
}
constexpr std::optional<Cells> cellsOf(const Minifloat& type) {
  return type.bits() == 8 ? Cells::floats : type.bits() == 4 ? std::optional(Cells::levels) : std::nullopt;
}
constexpr Format minifloat(std::string_view name, const Minifloat& type, std::string_view summary,
                           const Storage& storage = {}) {
  return {.name = name,
          .family = "minifloat",
          .bits = type.bits(),
          .keys = kScaledKeys,
          .summary = summary,
          .cells = cellsOf(type),
          .storage = storage,
          .element = minifloatElement,
          .minifloat = &type};
}
constexpr Format mx(std::string_view name, const Minifloat& type, std::string_view summary) {
  return {.name = name,
          .family = "microscaling",
          .bits = type.bits(),
          .summary = summary,
          .defaults = "block=32",
          .cells = cellsOf(type),
          .element = microscalingElement,
          .minifloat = &type};
}
constexpr Format ggml(std::string_view name, std::string_view dtype, int id, int fileType, const gguf::Layout& layout,
                      std::string_view fallback, Cells cells, std::string_view summary) {
  const auto block = static_cast<int>(layout.blockValues());
  return {.name = name,
          .family = "gguf",
          .bits = layout.bits(),
          .keys = "fit",
          .summary = summary,
          .rowMultiple = block,
          .fallback = fallback,
          .searches = layout.superBlocks() || layout.codebook,
          .rowsIndependent = true,
          .cells = cells,
          .storage = {dtype, block, layout.blockBytes, id, fileType},
          .codec = makeGgufCodec,
          .blocks = &layout};
}

// clang-format off
constexpr std::array kFormats{
    sInt("int2", 2), sInt("int3", 3), sInt("int4", 4), sInt("int5", 5), sInt("int6", 6), sInt("int7", 7),
    sInt("int8", 8), sInt("int9", 9), sInt("int10", 10), sInt("int11", 11), sInt("int12", 12), sInt("int13", 13),
    sInt("int14", 14), sInt("int15", 15), sInt("int16", 16),
    uInt("uint2", 2), uInt("uint3", 3), uInt("uint4", 4), uInt("uint5", 5), uInt("uint6", 6), uInt("uint7", 7),
    uInt("uint8", 8), uInt("uint9", 9), uInt("uint10", 10), uInt("uint11", 11), uInt("uint12", 12), uInt("uint13", 13),
    uInt("uint14", 14), uInt("uint15", 15), uInt("uint16", 16),
    fixed("fixed4", 4), fixed("fixed5", 5), fixed("fixed6", 6), fixed("fixed7", 7), fixed("fixed8", 8),
    fixed("fixed9", 9), fixed("fixed10", 10), fixed("fixed11", 11), fixed("fixed12", 12), fixed("fixed13", 13),
    fixed("fixed14", 14), fixed("fixed15", 15), fixed("fixed16", 16),
    Format{.name = "adaptive", .family = "adaptive", .keys = "tol block scale",
           .summary = "Each block at the fewest bits that keep its errors within tol", .defaults = "block=32",
           .codec = makeAdaptiveCodec},
    Format{.name = "keep", .family = "cast", .bits = 32, .summary = "As stored in the source; f32 for a tensor in memory",
           .cells = Cells::floats, .element = castElement},
    cast("fp32", FloatType::f32, {"F32", 1, 4, 0, 0, decodeNumbers<float>}, "IEEE single precision"),
    cast("fp16", FloatType::f16, {"F16", 1, 2, 1, 1, decodeF16}, "IEEE half precision"),
    cast("bf16", FloatType::bf16, {"BF16", 1, 2, 30, 32, decodeBf16}, "bfloat16: the range of f32, with 8 significant bits"),
    minifloat("fp8_e4m3", kE4M3, "OCP FP8, up to 448", {"F8_E4M3", 1, 1, 43, -1, decodeMinifloats<kE4M3>}),
    minifloat("fp8_e5m2", kE5M2, "OCP FP8, up to 57344", {"F8_E5M2", 1, 1, -1, -1, decodeMinifloats<kE5M2>}),
    minifloat("fp6_e2m3", kE2M3, "OCP FP6, up to 7.5"),
    minifloat("fp6_e3m2", kE3M2, "OCP FP6, up to 28"),
    minifloat("fp4_e2m1", kE2M1, "OCP FP4, up to 6"),
    mx("mxfp8", kE4M3, "32 E4M3 values share a power of two"),
    mx("mxfp4", kE2M1, "32 E2M1 values share a power of two"),
    Format{.name = "nvfp4", .family = "microscaling", .bits = 4,
           .summary = "16 E2M1 values share an E4M3 scale, under one f32 scale", .defaults = "block=16", .element = nvfp4Element},
    Format{.name = "nf4", .family = "codebook", .bits = 4, .keys = kScaledKeys,
           .summary = "16 quantiles of a normal distribution, as in QLoRA", .defaults = "flat=64",
           .cells = Cells::levels, .element = nf4Element},
    Format{.name = "binary", .family = "codebook", .bits = 1, .summary = "Signs alone, to search by Hamming distance",
           .rowsIndependent = true, .codec = makeBinaryCodec},
    ggml("q8_0", "Q8_0", 8, 7, gguf::kQ80, "fp16", Cells::pairs, "32 values share an f16 scale"),
    ggml("q5_0", "Q5_0", 6, 8, gguf::kQ50, "fp16", Cells::fields, "32 values share an f16 scale"),
    ggml("q5_1", "Q5_1", 7, 9, gguf::kQ51, "fp16", Cells::fields, "32 values share an f16 scale and minimum"),
    ggml("q4_0", "Q4_0", 2, 2, gguf::kQ40, "fp16", Cells::pairs, "32 values share an f16 scale"),
    ggml("q4_1", "Q4_1", 3, 3, gguf::kQ41, "fp16", Cells::fields, "32 values share an f16 scale and minimum"),
    ggml("q6_k", "Q6_K", 14, 18, gguf::kQ6K, "q8_0", Cells::fields, "16 runs of 16 values, with 8-bit scales"),
    ggml("q5_k", "Q5_K", 13, 16, gguf::kQ5K, "q5_1", Cells::fields, "8 runs of 32 values, with 6-bit scales and minimums"),
    ggml("q4_k", "Q4_K", 12, 14, gguf::kQ4K, "q5_0", Cells::pairs, "8 runs of 32 values, with 6-bit scales and minimums"),
    ggml("q3_k", "Q3_K", 11, 11, gguf::kQ3K, "q4_0", Cells::fields, "16 runs of 16 values, with 6-bit scales"),
    ggml("q2_k", "Q2_K", 10, 10, gguf::kQ2K, "q4_0", Cells::fields, "16 runs of 16 values, with 4-bit scales and minimums"),
    ggml("iq4_nl", "IQ4_NL", 20, 25, gguf::kIq4Nl, "fp16", Cells::levels, "32 values on an uneven grid share an f16 scale"),
    ggml("iq4_xs", "IQ4_XS", 23, 30, gguf::kIq4Xs, "iq4_nl", Cells::levels, "8 runs of 32 values on an uneven grid, with 6-bit scales"),
};
// clang-format on

void checkImportance(std::span<const float> importance, const Shape& shape) {
  if (!importance.empty() && importance.size() != shape.columns()) {
    fail(ErrorCode::invalidArgument, {"importance has ", importance.size(), " values, but shape ", shape.toString(),
                                      " has ", shape.columns(), " columns"});
  }
  for (std::size_t i = 0; i < importance.size(); ++i) {
    if (importance[i] >= 0 && std::isfinite(importance[i])) continue;
    fail(ErrorCode::invalidArgument,
         {"importance[", i, "] is ", importance[i], ", but must be finite and not negative"});
  }
}

bool takesRows(const Format& format, const Shape& shape) { return shape.columns() % format.rowMultiple == 0; }

}  // namespace

std::span<const Format> formats() { return kFormats; }

const Format* findFormat(std::string_view name) {
  const auto found = std::ranges::find(formats(), name, &Format::name);
  return found == formats().end() ? nullptr : &*found;
}

std::unique_ptr<Codec> makeCodec(const Scheme& scheme, const Shape& shape, const Options& options) {
  const Format& format = *scheme.format;
  checkImportance(options.importance, shape);
  if (!takesRows(format, shape)) {
    fail(ErrorCode::invalidShape, {format.name, " needs rows that hold whole blocks of ", format.rowMultiple,
                                   " values, but shape ", shape.toString(), " has rows of ", shape.columns()});
  }
  if (format.element == nullptr) {
    if (options.fixed())
      fail(ErrorCode::invalidArgument, {format.name, " takes no fixed scale, zeroPoint, offset or range"});
    return format.codec(scheme, shape, options);
  }
  Scheme used = scheme;
  if (options.fixed()) used.axis = axisForVector(scheme.axis, shape);
  return makeGroupedCodec(format.element(used), used, shape, options);
}

Scheme withFallback(const Scheme& scheme, const Shape& shape) {
  if (takesRows(*scheme.format, shape)) return scheme;
  Scheme next = parseScheme(scheme.format->fallback);
  if (next.format->family == scheme.format->family) next.fit = scheme.fit;
  return withFallback(next, shape);
}

}  // namespace quantscope
