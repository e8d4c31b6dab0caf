#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "quantscope/schemes/codec.hpp"

namespace quantscope {

class Element;

/// One row of the format table.
struct Format {
  std::string_view name;
  std::string_view family;  ///< integer, fixed, adaptive, cast, minifloat, microscaling, codebook or gguf
  int bits = 0;             ///< Of one code; 0 where that varies.
  std::string_view keys;    ///< The keys that it takes, separated by spaces.
  std::unique_ptr<Element> (*element)(const Scheme&) = nullptr;  ///< For the grouped codec; or else see `codec`.
  std::string_view summary;
  std::string_view defaults = {};  ///< Keys that hold unless the scheme overrides them, in the notation.
  int rowMultiple = 1;             ///< The last axis must be a multiple of this.
  std::string_view fallback = {};  ///< The format to use where it is not.
  std::unique_ptr<Codec> (*codec)(const Scheme&, const Shape&, const Options&) = nullptr;
};

std::span<const Format> formats();

/// The format of that lower-case name, or null.
const Format* findFormat(std::string_view name);

/// The codec for one tensor, or an error if the scheme cannot take the shape or the options.
std::unique_ptr<Codec> makeCodec(const Scheme& scheme, const Shape& shape, const Options& options = {});

/// The scheme itself if it can take rows of that length, or else the first of its fallbacks that can.
Scheme withFallback(const Scheme& scheme, const Shape& shape);

}  // namespace quantscope
