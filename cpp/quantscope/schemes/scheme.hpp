#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "quantscope/numeric/float_type.hpp"
#include "quantscope/numeric/rounding.hpp"
#include "quantscope/ranges/fit.hpp"
#include "quantscope/shape.hpp"

namespace quantscope {

struct Format;

enum class Mode : std::uint8_t { sym, affine, minmax };
enum class Codes : std::uint8_t { narrow, wide, full };

/// A patch of the last two axes. `block=N` is a patch of one row.
struct Patch {
  Index rows = 1;
  Index columns = 1;
  bool operator==(const Patch&) const = default;
};

/// The bounds of `frac`, within which 2^-frac is an f32.
inline constexpr int kFewestFractionBits = -127;
inline constexpr int kMostFractionBits = 149;

/// A parsed scheme string, with its format's defaults filled in.
struct Scheme {
  const Format* format = nullptr;
  Mode mode = Mode::sym;
  Codes codes = Codes::narrow;
  std::optional<int> axis;
  std::optional<Patch> block;
  std::optional<Index> flat;
  std::optional<Patch> tile;
  std::optional<FloatType> scale = FloatType::f32;  ///< Empty for `scale=none`.
  Rounding round = Rounding::even;
  Fit fit;
  std::optional<int> frac;
  double tolerance = 0;
};

/// Reads `name[:key=value,...]`. Any key or combination that is not defined is an error.
Scheme parseScheme(std::string_view notation);

/// Reads a value of the key `fit`.
std::optional<Fit> parseFit(std::string_view name);

/// The canonical string: lower case, keys in a fixed order, defaults left out.
std::string toString(const Scheme& scheme);

}  // namespace quantscope
