#pragma once

#include <catch2/catch.hpp>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

#include "quantscope/kernels/path.hpp"

namespace quantscope::test {

/// The same numbers on every platform, which the standard distributions do not promise.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}
  std::uint32_t bits() {
    state_ = state_ * 6364136223846793005ULL + 1442695040888963407ULL;
    return static_cast<std::uint32_t>(state_ >> 32);
  }
  /// From `low` to `high`, both included.
  int between(int low, int high) { return low + static_cast<int>(bits() % static_cast<std::uint32_t>(high - low + 1)); }
  double uniform() { return (bits() + 0.5) * 0x1p-32; }
  std::vector<float> normal(std::size_t count, double sigma = 1) {
    std::vector<float> values(count);
    for (float& value : values) {
      const double radius = sigma * std::sqrt(-2 * std::log(uniform()));
      value = static_cast<float>(radius * std::cos(6.283185307179586 * uniform()));
    }
    return values;
  }

 private:
  std::uint64_t state_;
};

/// Equal to the bit, so that NaN equals itself and the two zeros differ.
template <class T>
bool identical(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0);
}

/// What `action` returns while the library takes that path.
template <class Action>
auto onPath(kernels::Path path, Action action) {
  struct Restore {
    kernels::Path before = kernels::activePath;
    ~Restore() { kernels::activePath = before; }
  } const restore;
  kernels::activePath = path;
  return action();
}

}  // namespace quantscope::test
