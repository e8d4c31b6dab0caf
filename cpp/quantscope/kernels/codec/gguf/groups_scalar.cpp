#include <algorithm>
#include <cmath>

#include "quantscope/kernels/codec/gguf/group_loops.hpp"

namespace quantscope::kernels {
namespace {

struct OneLane {
  using Floats = float;
  static constexpr std::size_t kCount = 1;

  static float all(float x) { return x; }
  static float load(const float* from) { return *from; }
  static void store(float* to, float x) { *to = x; }
  static float min(float a, float b) { return std::min(a, b); }
  static float max(float a, float b) { return std::max(a, b); }
  static float abs(float x) { return std::abs(x); }
  static float nearest(float x) { return std::nearbyint(x); }
  static float floor(float x) { return std::floor(x); }
  static float trunc(float x) { return std::trunc(x); }
  static std::size_t countTrue(bool condition) { return condition ? 1 : 0; }

  static float gather(const float* table, float index) { return table[static_cast<int>(index)]; }
  static void gatherBytes(const std::int8_t* table, float index, std::int8_t* to) {
    *to = table[static_cast<int>(index)];
  }
  static void storeBytes(std::int8_t* to, float whole) { *to = static_cast<std::int8_t>(whole); }
  static float lookUp(const std::array<std::int8_t, 16>& table, const std::int8_t* codes) { return table[*codes]; }
  static float widen(const std::int8_t* codes, std::int32_t* wide) {
    std::copy_n(codes, 1, wide);
    return *codes;
  }

  static void transpose(const float* from, std::size_t rows, std::size_t columns, float* to) {
    for (std::size_t i = 0; i < rows * columns; ++i) to[i % columns * rows + i / columns] = from[i];
  }
};

}  // namespace

const GroupKernels GroupKernels::scalar = GroupLoops<OneLane>::record();

}  // namespace quantscope::kernels
