#pragma once

#include <cstdint>

namespace quantscope {

/// How a range is chosen from the values that it is for.
struct Fit {
  enum class Method : std::uint8_t { peak, mse, percentile, kl };
  Method method = Method::peak;
  double percentile = 100;
};

}  // namespace quantscope
