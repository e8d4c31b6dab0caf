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

/// Overwrites the plane's bytes in `block`. The `count` numbers fill whole runs.
void packPlane(BitPlane plane, const std::int8_t* numbers, std::size_t count, std::uint8_t* block);

/// ORs the plane's bits into `numbers`.
void unpackPlane(BitPlane plane, const std::uint8_t* block, std::size_t count, std::int8_t* numbers);

}  // namespace quantscope::kernels
