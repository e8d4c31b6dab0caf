#pragma once

#include <optional>
#include <span>

#include "quantscope/numeric/range.hpp"
#include "quantscope/shape.hpp"

namespace quantscope {

/// The values of a tensor from flat position `first` on.
struct Slab {
  Index first = 0;
  std::span<const float> values;
  std::optional<Range> range = std::nullopt;  ///< Of the values, if checking them has already found it.
};

/// A slab of this many values stays in the processor's cache through encoding, decoding and measuring.
inline constexpr std::size_t kSlabValues = 16384;

}  // namespace quantscope
