#pragma once

#include <cstdint>
#include <span>

// The codebooks of the IQ types. Each is a list of points, and a block stores a point's index in place of its values.
namespace quantscope::ggml {

enum class Codebook : std::uint8_t { iq1, iq2xxs, iq2xs, iq2s, iq3xxs, iq3s };

/// The coordinates of every point, one point after another: four for each in IQ3, and eight in the others.
std::span<const std::int8_t> pointsOf(Codebook codebook);

}  // namespace quantscope::ggml
