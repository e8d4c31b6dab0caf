#pragma once

#include <cstddef>
#include <cstdint>

namespace quantscope::kernels {

/// The parameters of consecutive values: value i belongs to group i / length.
struct Runs {
  std::size_t length = 1;
  const float* scales = nullptr;
  const std::int32_t* zeroPoints = nullptr;
  const float* offsets = nullptr;
};

/// Calls `each(i, group)` for `count` values whose group changes after every `run` of them.
template <class Each>
void forEachValue(std::size_t count, std::size_t run, Each each) {
  for (std::size_t i = 0, group = 0, left = run; i < count; ++i) {
    each(i, group);
    if (--left == 0) {
      left = run;
      ++group;
    }
  }
}

}  // namespace quantscope::kernels
