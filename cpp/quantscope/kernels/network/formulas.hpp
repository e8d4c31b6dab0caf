#pragma once

#include "quantscope/kernels/network/curves.hpp"

// The curves, for one float or for a vector of them, so that both paths round alike. `Lanes` has the types `Float` and
// `Bits`, and the functions `all`, `max`, `min` and `abs`.
namespace quantscope::kernels {

/// e^x = 2^n × e^r, with |r| ≤ ln 2 / 2. The limits keep later products clear of subnormal numbers, which are slow.
/// Make one before a loop, so that its constants are not built anew for each value.
template <class Lanes, class Float = Lanes::Float>
class Exponential {
 public:
  [[gnu::always_inline]] Float operator()(Float x) const {
    x = Lanes::min(Lanes::max(x, least_), most_);
    const Float biased = x * perLn2_ + rounder_;
    const Float n = biased - rounder_;
    const Float r = x - n * ln2_[0] + n * ln2_[1];
    // In pairs of terms, which do not wait for each other.
    const Float r2 = r * r;
    const Float far = (terms_[4] + r * terms_[5]) + r2 * terms_[6];
    const Float series = terms_[0] + (r + r2 * ((terms_[2] + r * terms_[3]) + r2 * far));
    return series * __builtin_bit_cast(Float, __builtin_bit_cast(typename Lanes::Bits, biased) << 23);
  }

 private:
  Float least_ = Lanes::all(-60);
  Float most_ = Lanes::all(60);
  Float perLn2_ = Lanes::all(1.44269504F);
  Float rounder_ = Lanes::all(0x1.8p23F + 127);  ///< It leaves 2^n's exponent in the low bits.
  Float ln2_[2] = {Lanes::all(0.693359375F), Lanes::all(2.12194440e-4F)};
  Float terms_[7] = {Lanes::all(1),         Lanes::all(1),          Lanes::all(1.0F / 2),  Lanes::all(1.0F / 6),
                     Lanes::all(1.0F / 24), Lanes::all(1.0F / 120), Lanes::all(1.0F / 720)};
};

template <class Lanes, Curve Which, class Float = Lanes::Float>
[[gnu::always_inline]] inline Float curveAt(Float x, const Exponential<Lanes>& exponential) {
  if constexpr (Which == Curve::silu) {
    return x / (1 + exponential(-x));
  } else if constexpr (Which == Curve::geluTanh) {
    return x / (1 + exponential(x * (-1.59576912F - 0.0713548163F * x * x)));
  } else if constexpr (Which == Curve::tanh) {
    return 1 - 2 / (1 + exponential(x + x));
  } else {
    // The normal distribution's tail, by formula 26.2.17 of Abramowitz and Stegun.
    const Float size = Lanes::abs(x);
    const Float t = 1 / (1 + 0.2316419F * size);
    const Float series =
        t * (0.31938153F + t * (-0.356563782F + t * (1.781477937F + t * (-1.821255978F + t * 1.330274429F))));
    return Lanes::max(x, Float{}) - size * (0.39894228F * series * exponential(-0.5F * x * x));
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
