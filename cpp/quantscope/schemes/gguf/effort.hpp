#pragma once

#include <cstdint>
#include <string_view>

namespace quantscope::gguf {

/// How widely a search looks. A start puts a group's extreme value some way past the outermost level, which clips it,
/// or short of it; the bounds on that overshoot are in hundredths of the range of levels.
struct Effort {
  std::uint8_t starts = 0;
  std::uint8_t mirroredStarts = 0;  ///< With the scale's other sign, in formats without offsets.
  std::int8_t leastOvershoot = 0;
  std::int8_t mostOvershoot = 0;
  std::uint8_t scales = 0;   ///< Multipliers tried for each group's scale.
  std::uint8_t offsets = 0;  ///< Multipliers tried for its offset, with each of those.
  std::uint8_t units = 0;    ///< Values of a super-block's d and dmin tried.
};

/// `thorough` is for fit=mse.
Effort effortFor(std::string_view format, bool thorough);

}  // namespace quantscope::gguf
