#include "quantscope/kernels/codec/convert.hpp"
#include "quantscope/kernels/held.hpp"
#include "quantscope/kernels/lanes.hpp"

namespace quantscope::kernels {
namespace {

/// Shifting the bits into place gives the value × 2^-112 for a normal f16. A subnormal goes through an integer
/// conversion instead, because multiplying a subnormal f32 is slow on some processors.
void decodeF16Simd(const std::uint8_t* bytes, std::span<float> values) {
  const v128_t unsign = held(0x7FFF), largest = held(0x7BFF), largestSubnormal = held(0x3FF);
  const v128_t rebias = held(112 << 23), infinity = held(0x7F800000), subnormalStep = held(0x1p-24F);
  std::size_t i = 0;
  for (; i + 4 <= values.size(); i += 4) {
    const v128_t half = wasm_u32x4_load16x4(bytes + 2 * i);
    const v128_t rest = wasm_v128_and(half, unsign);
    const v128_t special = wasm_v128_and(wasm_i32x4_gt(rest, largest), infinity);
    const v128_t normal = wasm_v128_or(wasm_i32x4_add(wasm_i32x4_shl(rest, 13), rebias), special);
    const v128_t small = wasm_f32x4_mul(wasm_f32x4_convert_i32x4(rest), subnormalStep);
    const v128_t magnitude = wasm_v128_bitselect(normal, small, wasm_i32x4_gt(rest, largestSubnormal));
    wasm_v128_store(&values[i], wasm_v128_or(magnitude, wasm_i32x4_shl(wasm_v128_xor(half, rest), 16)));
  }
  Convert::scalar.decodeF16(bytes + 2 * i, values.subspan(i));
}

void decodeBf16Simd(const std::uint8_t* bytes, std::span<float> values) {
  const v128_t zero = held(0);
  std::size_t i = 0;
#pragma clang loop unroll_count(2)
  for (; i + 8 <= values.size(); i += 8) {
    const v128_t halves = wasm_v128_load(bytes + 2 * i);
    wasm_v128_store(&values[i], zipWords(zero, halves, 0));
    wasm_v128_store(&values[i + 4], zipWords(zero, halves, 1));
  }
  Convert::scalar.decodeBf16(bytes + 2 * i, values.subspan(i));
}

/// bits >> dropped, rounded to even.
v128_t dropBits(v128_t bits, int dropped) {
  const v128_t odd = wasm_v128_and(wasm_u32x4_shr(bits, dropped), wasm_i32x4_splat(1));
  return wasm_u32x4_shr(wasm_i32x4_add(wasm_i32x4_add(bits, wasm_i32x4_splat((1 << (dropped - 1)) - 1)), odd), dropped);
}

/// Minifloat::encode on four lanes.
class Narrower {
 public:
  explicit Narrower(const Minifloat& type)
      : largest_(wasm_f32x4_splat(type.largest())),
        smallestNormal_(wasm_f32x4_splat(type.smallestNormal())),
        rounder_(wasm_f32x4_splat(type.subnormalRounder())),
        rebias_(wasm_i32x4_splat((127 - type.bias()) << 23)),
        sign_(wasm_i32x4_splat(1 << (type.bits() - 1))),
        dropped_(23 - type.mantissaBits) {}

  v128_t operator()(v128_t x) const {
    const v128_t magnitude = wasm_f32x4_pmin(wasm_f32x4_abs(x), largest_);
    const v128_t small = wasm_i32x4_sub(wasm_f32x4_add(magnitude, rounder_), rounder_);
    const v128_t normal = dropBits(wasm_i32x4_sub(magnitude, rebias_), dropped_);
    const v128_t code = wasm_v128_bitselect(small, normal, wasm_f32x4_lt(magnitude, smallestNormal_));
    return wasm_v128_or(code, wasm_v128_and(wasm_i32x4_shr(x, 31), sign_));
  }

 private:
  v128_t largest_, smallestNormal_, rounder_, rebias_, sign_;
  int dropped_;
};

void encodeF16Simd(std::span<const float> values, std::int32_t* codes) {
  const Narrower narrow({5, 10, 0x7BFF});
  std::size_t i = 0;
  for (; i + 4 <= values.size(); i += 4) wasm_v128_store(codes + i, narrow(wasm_v128_load(&values[i])));
  Convert::scalar.encodeF16(values.subspan(i), codes + i);
}

void encodeBf16Simd(std::span<const float> values, std::int32_t* codes) {
  std::size_t i = 0;
  for (; i + 4 <= values.size(); i += 4) wasm_v128_store(codes + i, dropBits(wasm_v128_load(&values[i]), 16));
  Convert::scalar.encodeBf16(values.subspan(i), codes + i);
}

void encodeMinifloatSimd(std::span<const float> values, const Runs& runs, float factor, const Minifloat& type,
                         std::int32_t* codes) {
  const Narrower narrow(type);
  const auto prepare = [&](auto load) {
    return [&, scale = wasm_f32x4_mul(load(runs.scales), wasm_f32x4_splat(factor))](std::size_t i) {
      wasm_v128_store(codes + i, narrow(wasm_f32x4_div(wasm_v128_load(&values[i]), scale)));
    };
  };
  sweep(values.size(), runs.length, prepare,
        [&](std::size_t i, std::size_t group) { codes[i] = type.encode(values[i] / (runs.scales[group] * factor)); });
}

void encodeCodebookSimd(std::span<const float> values, const Runs& runs, const Midpoints& midpoints,
                        std::int32_t* codes) {
  const auto prepare = [&](auto load) {
    return [&, scale = load(runs.scales)](std::size_t i) {
      const v128_t x = wasm_f32x4_div(wasm_v128_load(&values[i]), scale);
      v128_t code = wasm_i32x4_splat(0);
#pragma clang loop unroll_count(3)
      for (const float& midpoint : midpoints)
        code = wasm_i32x4_sub(code, wasm_f32x4_gt(x, wasm_v128_load32_splat(&midpoint)));
      wasm_v128_store(codes + i, code);
    };
  };
  sweep(values.size(), runs.length, prepare,
        [&](std::size_t i, std::size_t group) { codes[i] = nearestLevel(values[i] / runs.scales[group], midpoints); });
}

void lookUpSimd(std::span<const std::int32_t> codes, const Runs& runs, float factor, const float* table,
                float* values) {
  const v128_t high = held(std::numeric_limits<float>::max());
  const auto prepare = [&](auto load) {
    return
        [&, scale = wasm_f32x4_pmin(wasm_f32x4_mul(load(runs.scales), wasm_f32x4_splat(factor)), high)](std::size_t i) {
          const v128_t level =
              wasm_f32x4_make(table[codes[i]], table[codes[i + 1]], table[codes[i + 2]], table[codes[i + 3]]);
          const v128_t scaled = clampF32(wasm_f32x4_mul(level, scale), wasm_f32x4_neg(high), high);
          wasm_v128_store(values + i, wasm_v128_bitselect(scaled, level, wasm_f32x4_le(wasm_f32x4_abs(level), high)));
        };
  };
  sweep(codes.size(), runs.length, prepare, [&](std::size_t i, std::size_t group) {
    values[i] = scaleLevel(table[codes[i]], runs.scales[group] * factor);
  });
}

}  // namespace

const Convert Convert::simd{decodeF16Simd,       decodeBf16Simd,     encodeF16Simd, encodeBf16Simd,
                            encodeMinifloatSimd, encodeCodebookSimd, lookUpSimd};

}  // namespace quantscope::kernels
