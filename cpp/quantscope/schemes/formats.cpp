#include "quantscope/schemes/formats.hpp"

#include <array>
#include <cmath>

#include "quantscope/schemes/gguf/gguf_codec.hpp"
#include "quantscope/schemes/grouped/adaptive.hpp"
#include "quantscope/schemes/grouped/floats.hpp"
#include "quantscope/schemes/grouped/grouped_codec.hpp"
#include "quantscope/schemes/grouped/grouping.hpp"
#include "quantscope/schemes/grouped/integer.hpp"

namespace quantscope {
namespace {

constexpr std::string_view kIntKeys = "mode codes axis block flat tile scale round fit";
constexpr std::string_view kUintKeys = "mode axis block flat tile scale round fit";
constexpr std::string_view kScaledKeys = "axis block flat tile scale fit";

constexpr Format sInt(std::string_view name, int bits) {
  return {name, "integer", bits, kIntKeys, integerElement, "Signed integers, symmetric unless mode says otherwise"};
}
constexpr Format uInt(std::string_view name, int bits) {
  return {name, "integer", bits, kUintKeys, integerElement, "Unsigned integers with a zero point", "mode=affine"};
}
constexpr Format fixed(std::string_view name, int bits) {
  return {name, "fixed", bits, "frac tile round", fixedPointElement, "Two's-complement fixed point"};
}
constexpr Format cast(std::string_view name, int bits, std::string_view summary) {
  return {name, "cast", bits, name == "keep" ? "" : "tile", castElement, summary};
}
constexpr Format minifloat(std::string_view name, int bits, std::string_view summary) {
  return {name, "minifloat", bits, kScaledKeys, minifloatElement, summary};
}
constexpr Format gguf(std::string_view name, int bits, int block, std::string_view fallback, std::string_view summary) {
  return {name, "gguf", bits, "fit", nullptr, summary, "", block, fallback, makeGgufCodec};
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
    Format{"adaptive", "adaptive", 0, "tol block scale", nullptr, "Each block at the fewest bits that keep its errors within tol",
           "block=32", 1, "", makeAdaptiveCodec},
    cast("keep", 32, "As stored in the source; f32 for a tensor in memory"),
    cast("fp32", 32, "IEEE single precision"),
    cast("fp16", 16, "IEEE half precision"),
    cast("bf16", 16, "bfloat16: the range of f32, with 8 significant bits"),
    minifloat("fp8_e4m3", 8, "OCP FP8, up to 448"),
    minifloat("fp8_e5m2", 8, "OCP FP8, up to 57344"),
    minifloat("fp6_e2m3", 6, "OCP FP6, up to 7.5"),
    minifloat("fp6_e3m2", 6, "OCP FP6, up to 28"),
    minifloat("fp4_e2m1", 4, "OCP FP4, up to 6"),
    Format{"mxfp8", "microscaling", 8, "", microscalingElement, "32 E4M3 values share a power of two", "block=32"},
    Format{"mxfp4", "microscaling", 4, "", microscalingElement, "32 E2M1 values share a power of two", "block=32"},
    Format{"nvfp4", "microscaling", 4, "", nvfp4Element, "16 E2M1 values share an E4M3 scale, under one f32 scale", "block=16"},
    Format{"nf4", "codebook", 4, kScaledKeys, nf4Element, "16 quantiles of a normal distribution, as in QLoRA", "flat=64"},
    gguf("q8_0", 8, 32, "fp16", "32 values share an f16 scale"),
    gguf("q5_0", 5, 32, "fp16", "32 values share an f16 scale"),
    gguf("q5_1", 5, 32, "fp16", "32 values share an f16 scale and minimum"),
    gguf("q4_0", 4, 32, "fp16", "32 values share an f16 scale"),
    gguf("q4_1", 4, 32, "fp16", "32 values share an f16 scale and minimum"),
    gguf("q6_k", 6, 256, "q8_0", "16 runs of 16 values, with 8-bit scales"),
    gguf("q5_k", 5, 256, "q5_1", "8 runs of 32 values, with 6-bit scales and minimums"),
    gguf("q4_k", 4, 256, "q5_0", "8 runs of 32 values, with 6-bit scales and minimums"),
    gguf("q3_k", 3, 256, "q4_0", "16 runs of 16 values, with 6-bit scales"),
    gguf("q2_k", 2, 256, "q4_0", "16 runs of 16 values, with 4-bit scales and minimums"),
    gguf("iq4_nl", 4, 32, "fp16", "32 values on an uneven grid share an f16 scale"),
    gguf("iq4_xs", 4, 256, "iq4_nl", "8 runs of 32 values on an uneven grid, with 6-bit scales"),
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
