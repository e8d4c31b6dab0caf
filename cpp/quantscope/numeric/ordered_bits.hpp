#pragma once

#include <bit>
#include <cstdint>

namespace quantscope {

/// An integer that sorts as the float does.
constexpr std::uint32_t orderedBits(float x) {
  const auto bits = std::bit_cast<std::int32_t>(x);
  return static_cast<std::uint32_t>(bits) ^ (static_cast<std::uint32_t>(bits >> 31) | 0x80000000U);
}

constexpr float fromOrderedBits(std::uint32_t key) {
  return std::bit_cast<float>(key >= 0x80000000U ? key ^ 0x80000000U : ~key);
}

}  // namespace quantscope
