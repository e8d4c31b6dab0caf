#pragma once

#include <span>

#include "quantscope/shape.hpp"

namespace quantscope {

/// The values of a tensor from flat position `first` on.
struct Slab {
  Index first = 0;
  std::span<const float> values;
};

/// A slab of this many values stays in the processor's cache through encoding, decoding and measuring.
inline constexpr std::size_t kSlabValues = 16384;

}  // namespace quantscope
