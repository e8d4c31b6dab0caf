#pragma once

#include <cstddef>
#include <cstdint>

namespace quantscope::kernels {

/// Where a block keeps `bits` bits of each of a list of numbers, from bit `shift` of the number up. Its bytes, from
/// `at` on, come in runs of `run`: field j of byte i in a run belongs to number j × run + i of that run.
struct BitPlane {
  std::uint8_t at = 0;
  std::uint8_t bits = 0;  ///< 1, 2, 4 or 8; 0 if there is no such plane.
  std::uint8_t shift = 0;
  std::uint8_t run = 1;
};

/// Consecutive blocks, each with `numbers` numbers, which fill whole runs.
struct Blocks {
  std::size_t count = 0;
  std::size_t bytes = 0;
  std::size_t numbers = 0;
};

/// Overwrites the plane's bytes in each block of `data`.
void packPlane(BitPlane plane, const Blocks& blocks, const std::int8_t* numbers, std::uint8_t* data);

/// Adds the plane's bits to `numbers`. The plane of the lowest bits comes first, and overwrites them.
void unpackPlane(BitPlane plane, const Blocks& blocks, const std::uint8_t* data, std::int8_t* numbers);

}  // namespace quantscope::kernels
