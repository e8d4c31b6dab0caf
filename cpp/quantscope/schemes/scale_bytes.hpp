#pragma once

#include "quantscope/stream/packed.hpp"

// Scales and offsets as the little-endian bytes of their stored type.
namespace quantscope {

/// A value that the type cannot hold exactly is an error.
std::vector<std::uint8_t> narrowScales(std::span<const float> scales, ScaleType type);
std::vector<float> widenScales(std::span<const std::uint8_t> bytes, ScaleType type);

const char* nameOf(ScaleType type);

}  // namespace quantscope
