#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "quantscope/shape.hpp"

// Puts stored elements into row-major, little-endian order.
namespace quantscope {

/// One axis of a tensor whose neighbours along it are stored `stride` elements apart. 0 repeats one element.
struct StridedAxis {
  Index size = 1;
  Index stride = 0;
};

/// Fills `window` with the stored bytes from `offset` on.
using FetchBytes = std::function<void(Index offset, std::span<std::uint8_t> window)>;

/// The most that one fetch asks for, so that the stored tensor never has to be in the wasm memory.
inline constexpr std::size_t kFetchBytes = 8192;

/// Fills `out` with the elements of `width` bytes from row-major position `first` on. Axes are outermost first. It
/// fetches at most once for each element, and nothing before the first element stored or after the last.
void gatherStrided(std::span<const StridedAxis> axes, std::size_t width, const FetchBytes& fetch, Index first,
                   std::span<std::uint8_t> out);

/// Reverses each run of `width` bytes.
void swapBytes(std::size_t width, std::span<std::uint8_t> bytes);

}  // namespace quantscope
