#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "quantscope/kernels/matmul/cells.hpp"
#include "quantscope/schemes/codec.hpp"

namespace quantscope {

class Element;
struct Minifloat;
namespace gguf {
struct Layout;
}

/// Gives the floats nearest to whole blocks of little-endian bytes. An error's index counts from `first`.
using Decoder = void (*)(std::span<const std::uint8_t> bytes, Index first, std::span<float> values);

/// The type that model files hold a format's `data` in.
struct Storage {
  std::string_view dtype = {};  ///< As safetensors or GGUF names it. Empty if there is no such type.
  int blockValues = 1;          ///< The fewest values that fill whole bytes.
  int blockBytes = 0;
  int ggmlId = -1;           ///< -1 if GGUF does not have it.
  int ggufFileType = -1;     ///< `general.file_type` of a file that is mostly of it, if we write such files.
  Decoder decode = nullptr;  ///< Null if the format's codec decodes it, or nothing does.
};

/// One row of the format table. A row with neither `element` nor `codec` is a type that is read but never written.
struct Format {
  std::string_view name = {};  ///< In scheme strings.
  std::string_view family;     ///< integer, fixed, adaptive, cast, minifloat, microscaling, codebook, gguf or complex
  int bits = 0;                ///< Of one code; 0 where that varies.
  std::string_view keys = {};  ///< The keys that it takes, separated by spaces.
  std::string_view summary = {};
  std::string_view defaults = {};  ///< Keys that hold unless the scheme overrides them, in the notation.
  int rowMultiple = 1;             ///< The last axis must be a multiple of this.
  std::string_view fallback = {};  ///< The format to use where it is not.
  bool isSigned = false;           ///< Whether its codes and zero points are two's complement.
  bool searches = false;           ///< Whether it searches for scales even without fit=mse or importance.
  bool rowsIndependent = false;    ///< Whether, untiled, each row is encoded by itself and lies wholly in `data`.
  /// How the kernels take its codes. Without any, its rows are decoded and multiplied as floats.
  std::optional<kernels::Cells> cells = std::nullopt;
  Storage storage = {};

  std::unique_ptr<Element> (*element)(const Scheme&) = nullptr;  ///< For the grouped codec; or else see `codec`.
  std::unique_ptr<Codec> (*codec)(const Scheme&, const Shape&, const Options&) = nullptr;
  FloatType castType = FloatType::f32;   ///< For castElement.
  const Minifloat* minifloat = nullptr;  ///< For minifloatElement and microscalingElement.
  const gguf::Layout* blocks = nullptr;  ///< For makeGgufCodec.

  [[nodiscard]] constexpr bool encodes() const { return element != nullptr || codec != nullptr; }
};

/// The rows that encode, which are those that a scheme can name. stored/dtypes.hpp has the others.
std::span<const Format> formats();

/// The format of that lower-case name, or null.
const Format* findFormat(std::string_view name);

/// The codec for one tensor, or an error if the scheme cannot take the shape or the options.
std::unique_ptr<Codec> makeCodec(const Scheme& scheme, const Shape& shape, const Options& options = {});

/// Whether the scheme's canonical string and its sizes are known before any value is seen.
inline bool isSettled(const Scheme& scheme) {
  return scheme.format->bits > 0 && (scheme.format->family != "fixed" || scheme.frac);
}

/// Whether its values go to the nearest level of grids that can be held fixed, as error feedback needs.
inline bool hasGrids(const Scheme& scheme) {
  const Format& format = *scheme.format;
  return isSettled(scheme) && format.bits > 1 && format.family != "cast" && scheme.round != Rounding::zero;
}

/// The scheme itself if it can take rows of that length, or else the first of its fallbacks that can.
Scheme withFallback(const Scheme& scheme, const Shape& shape);

}  // namespace quantscope
