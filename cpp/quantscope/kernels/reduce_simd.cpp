#include "quantscope/kernels/lanes.hpp"
#include "quantscope/kernels/reduce.hpp"

namespace quantscope::kernels {
namespace {

double total(v128_t sums) { return wasm_f64x2_extract_lane(sums, 0) + wasm_f64x2_extract_lane(sums, 1); }
v128_t addSquare(v128_t sums, v128_t x) { return wasm_f64x2_add(sums, wasm_f64x2_mul(x, x)); }

std::size_t totalCount(v128_t counts) {
  return wasm_u32x4_extract_lane(counts, 0) + wasm_u32x4_extract_lane(counts, 1) + wasm_u32x4_extract_lane(counts, 2) +
         wasm_u32x4_extract_lane(counts, 3);
}

/// Calls `step(load)` for each two values, where `load(array, filler)` gives them as f64. An odd last value is paired
/// with the filler, which must add nothing.
template <class Step>
void forEachPair(std::size_t count, Step step) {
  std::size_t i = 0;
#pragma clang loop unroll_count(2)
  for (; i + 2 <= count; i += 2) step([i](const float* array, double /*filler*/ = 0) { return loadAsF64(array + i); });
  if (i < count) step([i](const float* array, double filler = 0) { return wasm_f64x2_make(array[i], filler); });
}

/// NaN and the infinities are the largest magnitudes when read as integers.
bool allFiniteSimd(std::span<const float> values) {
  v128_t largest = wasm_i32x4_splat(0);
  std::size_t i = 0;
  const auto magnitude = [&](std::size_t at) {
    return wasm_i32x4_add(wasm_v128_load(&values[at]), wasm_v128_load(&values[at]));
  };
  for (; i + 16 <= values.size(); i += 16) {
    largest = wasm_u32x4_max(largest, wasm_u32x4_max(wasm_u32x4_max(magnitude(i), magnitude(i + 4)),
                                                     wasm_u32x4_max(magnitude(i + 8), magnitude(i + 12))));
  }
  return wasm_i32x4_all_true(wasm_u32x4_lt(largest, wasm_u32x4_splat(0xFF000000U))) &&
         Reduce::scalar.allFinite(values.subspan(i));
}

/// At least four values. The last load overlaps the one before it, so no filler can become a bound.
Range rangeOf(const float* values, std::size_t count) {
  v128_t low = wasm_v128_load(values + count - 4);
  v128_t high = low;
  std::size_t i = 0;
  for (; i + 16 <= count; i += 16) {
    const v128_t a = wasm_v128_load(values + i), b = wasm_v128_load(values + i + 4);
    const v128_t c = wasm_v128_load(values + i + 8), d = wasm_v128_load(values + i + 12);
    low = wasm_f32x4_pmin(low, wasm_f32x4_pmin(wasm_f32x4_pmin(a, b), wasm_f32x4_pmin(c, d)));
    high = wasm_f32x4_pmax(high, wasm_f32x4_pmax(wasm_f32x4_pmax(a, b), wasm_f32x4_pmax(c, d)));
  }
  for (; i + 4 <= count; i += 4) {
    low = wasm_f32x4_pmin(low, wasm_v128_load(values + i));
    high = wasm_f32x4_pmax(high, wasm_v128_load(values + i));
  }
  low = wasm_f32x4_pmin(low, wasm_i32x4_shuffle(low, low, 2, 3, 0, 1));
  high = wasm_f32x4_pmax(high, wasm_i32x4_shuffle(high, high, 2, 3, 0, 1));
  low = wasm_f32x4_pmin(low, wasm_i32x4_shuffle(low, low, 1, 0, 3, 2));
  high = wasm_f32x4_pmax(high, wasm_i32x4_shuffle(high, high, 1, 0, 3, 2));
  return {wasm_f32x4_extract_lane(low, 0), wasm_f32x4_extract_lane(high, 0)};
}

void widenSimd(std::span<const float> values, std::size_t run, Range* ranges) {
  std::size_t i = 0;
  if (run == 1) {
    for (; i + 2 <= values.size(); i += 2, ranges += 2) {
      const v128_t two = wasm_v128_load64_zero(&values[i]);
      const v128_t x = wasm_i32x4_shuffle(two, two, 0, 0, 1, 1);
      const v128_t bounds = wasm_v128_load(ranges);
      wasm_v128_store(ranges, wasm_i32x4_shuffle(wasm_f32x4_pmin(bounds, x), wasm_f32x4_pmax(bounds, x), 0, 5, 2, 7));
    }
  }
  for (std::size_t count = 0; (count = std::min(run, values.size() - i)) >= 4; i += count)
    (ranges++)->include(rangeOf(&values[i], count));
  Reduce::scalar.widen(values.subspan(i), run, ranges);
}

std::size_t countOutsideSimd(std::span<const float> values, std::size_t run, const Range* ranges) {
  if (run < 4) return Reduce::scalar.countOutside(values, run, ranges);
  v128_t counts = wasm_i32x4_splat(0);
  std::size_t rest = 0;
  for (std::size_t i = 0; i < values.size(); ++ranges) {
    const std::size_t end = i + std::min(run, values.size() - i);
    const v128_t low = wasm_f32x4_splat(ranges->min);
    const v128_t high = wasm_f32x4_splat(ranges->max);
    for (; i + 4 <= end; i += 4) {
      const v128_t x = wasm_v128_load(&values[i]);
      counts = wasm_i32x4_sub(counts, wasm_v128_or(wasm_f32x4_lt(x, low), wasm_f32x4_gt(x, high)));
    }
    if (i < end) rest += Reduce::scalar.countOutside(values.subspan(i, end - i), run, ranges);
    i = end;
  }
  return totalCount(counts) + rest;
}

ErrorSums errorsSimd(std::span<const float> original, const float* decoded) {
  v128_t largest = wasm_f64x2_splat(0), absolute = largest, squared = largest, before = largest, after = largest;
  forEachPair(original.size(), [&](auto load) {
    const v128_t x = load(original.data());
    const v128_t y = load(decoded);
    const v128_t error = wasm_f64x2_abs(wasm_f64x2_sub(x, y));
    largest = wasm_f64x2_pmax(largest, error);
    absolute = wasm_f64x2_add(absolute, error);
    squared = addSquare(squared, error);
    before = addSquare(before, x);
    after = addSquare(after, y);
  });
  return {std::max(wasm_f64x2_extract_lane(largest, 0), wasm_f64x2_extract_lane(largest, 1)), total(absolute),
          total(squared), total(before), total(after)};
}

double squaredErrorSimd(std::span<const float> original, const float* decoded, const float* weights) {
  v128_t sum = wasm_f64x2_splat(0);
  forEachPair(original.size(), [&](auto load) {
    const v128_t error = wasm_f64x2_sub(load(original.data()), load(decoded));
    const v128_t square = wasm_f64x2_mul(error, error);
    sum = wasm_f64x2_add(sum, weights != nullptr ? wasm_f64x2_mul(square, load(weights)) : square);
  });
  return total(sum);
}

Totals totalsSimd(std::span<const float> values) {
  const v128_t zero = wasm_f64x2_splat(0);
  v128_t sum = zero, zeros = zero;
  forEachPair(values.size(), [&](auto load) {
    sum = wasm_f64x2_add(sum, load(values.data()));
    zeros = wasm_i64x2_sub(zeros, wasm_f64x2_eq(load(values.data(), 1), zero));
  });
  return {total(sum), totalCount(zeros)};
}

Moments momentsSimd(std::span<const float> values, double mean) {
  v128_t second = wasm_f64x2_splat(0), fourth = second;
  forEachPair(values.size(), [&](auto load) {
    const v128_t distance = wasm_f64x2_sub(load(values.data(), mean), wasm_f64x2_splat(mean));
    const v128_t square = wasm_f64x2_mul(distance, distance);
    second = wasm_f64x2_add(second, square);
    fourth = addSquare(fourth, square);
  });
  return {total(second), total(fourth)};
}

/// Adding 2^52 to a whole number leaves it in the low bits.
void histogramSimd(std::span<const float> values, double origin, double perUnit, std::span<std::uint32_t> counts) {
  const v128_t last = wasm_f64x2_splat(static_cast<double>(counts.size() - 1));
  std::size_t i = 0;
#pragma clang loop unroll_count(2)
  for (; i + 2 <= values.size(); i += 2) {
    const v128_t place =
        wasm_f64x2_mul(wasm_f64x2_sub(loadAsF64(&values[i]), wasm_f64x2_splat(origin)), wasm_f64x2_splat(perUnit));
    const v128_t bins = wasm_f64x2_add(
        wasm_f64x2_floor(wasm_f64x2_pmin(wasm_f64x2_pmax(place, wasm_f64x2_splat(0)), last)), wasm_f64x2_splat(0x1p52));
    ++counts[wasm_u32x4_extract_lane(bins, 0)];
    ++counts[wasm_u32x4_extract_lane(bins, 2)];
  }
  Reduce::scalar.histogram(values.subspan(i), origin, perUnit, counts);
}

}  // namespace

const Reduce Reduce::simd{allFiniteSimd,    widenSimd,  countOutsideSimd, errorsSimd,
                          squaredErrorSimd, totalsSimd, momentsSimd,      histogramSimd};

}  // namespace quantscope::kernels
