#pragma once

#include "quantscope/kernels/network/curves.hpp"

// The curves, for one float or for a vector of them, so that both paths round alike. `Lanes` has the types `Float` and
// `Bits`, and the functions `all`, `max`, `min` and `abs`.
namespace quantscope::kernels {

/// e^x = 2^n × e^r, with |r| ≤ ln 2 / 2. The limits keep later products clear of subnormal numbers, which are slow.
template <class Lanes, class Float = Lanes::Float>
[[gnu::always_inline]] inline Float exponential(Float x) {
  constexpr float kRounder = 0x1.8p23F;
  x = Lanes::min(Lanes::max(x, Lanes::all(-60)), Lanes::all(60));
  const Float biased = x * 1.44269504F + kRounder;
  const Float n = biased - kRounder;
  const Float r = x - n * 0.693359375F + n * 2.12194440e-4F;
  const Float series =
      1 + r * (1 + r * (1.0F / 2 + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720))))));
  return series * __builtin_bit_cast(Float, (__builtin_bit_cast(typename Lanes::Bits, biased) << 23) + 0x3F800000U);
}

template <class Lanes, Curve Which, class Float = Lanes::Float>
[[gnu::always_inline]] inline Float curveAt(Float x) {
  if constexpr (Which == Curve::silu) {
    return x / (1 + exponential<Lanes>(-x));
  } else if constexpr (Which == Curve::geluTanh) {
    return x / (1 + exponential<Lanes>(x * (-1.59576912F - 0.0713548163F * x * x)));
  } else if constexpr (Which == Curve::tanh) {
    return 1 - 2 / (1 + exponential<Lanes>(x + x));
  } else {
    // The normal distribution's tail, by formula 26.2.17 of Abramowitz and Stegun.
    const Float size = Lanes::abs(x);
    const Float t = 1 / (1 + 0.2316419F * size);
    const Float series =
        t * (0.31938153F + t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F))));
    return Lanes::max(x, Lanes::all(0)) - size * (0.39894228F * series * exponential<Lanes>(-0.5F * x * x));
  }
}

/// Calls `use.operator()<curve>()`.
template <class Use>
void withCurve(Curve curve, Use use) {
  if (curve == Curve::silu) return use.template operator()<Curve::silu>();
  if (curve == Curve::gelu) return use.template operator()<Curve::gelu>();
  if (curve == Curve::geluTanh) return use.template operator()<Curve::geluTanh>();
  use.template operator()<Curve::tanh>();
}

struct OneLane {
  using Float = float;
  using Bits = std::uint32_t;
  static float all(float x) { return x; }
  static float max(float x, float limit) { return x < limit ? limit : x; }
  static float min(float x, float limit) { return limit < x ? limit : x; }
  static float abs(float x) { return __builtin_fabsf(x); }
};

}  // namespace quantscope::kernels
