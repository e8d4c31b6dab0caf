#include <array>
#include <bit>

#include "quantscope/kernels/held.hpp"
#include "quantscope/kernels/lanes.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"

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

/// Read as integers, floats of one sign sort by magnitude, with NaN last. So three integer extremes give both bounds,
/// for less than the two float ones cost.
std::optional<Range> finiteRangeSimd(std::span<const float> values) {
  if (values.size() < 16) return Reduce::scalar.finiteRange(values);
  const float* last = values.data() + values.size() - 16;
  v128_t greatest = wasm_v128_load(last);
  v128_t least = greatest;
  v128_t greatestUnsigned = greatest;
#pragma nounroll
  for (const float* at = values.data();; at = std::min(at + 16, last)) {
    const v128_t four[] = {wasm_v128_load(at), wasm_v128_load(at + 4), wasm_v128_load(at + 8), wasm_v128_load(at + 12)};
    const auto with = [&four](v128_t known, auto pick) {
      return pick(known, pick(pick(four[0], four[1]), pick(four[2], four[3])));
    };
    greatest = with(greatest, wasm_i32x4_max);
    least = with(least, wasm_i32x4_min);
    greatestUnsigned = with(greatestUnsigned, wasm_u32x4_max);
    if (at == last) break;
  }
  const auto of = [](v128_t lanes, auto pick) { return wasm_f32x4_extract_lane(across(lanes, pick), 0); };
  const float positive = of(greatest, wasm_i32x4_max);
  const float negative = of(greatestUnsigned, wasm_u32x4_max);
  if (!std::isfinite(positive) || !std::isfinite(negative)) return {};
  const float nearZero = of(least, wasm_i32x4_min);
  return Range{std::min(negative, nearZero), std::max(positive, nearZero)};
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

/// a0 + a2, a1 + a3, b0 + b2, b1 + b3
v128_t foldHalves(v128_t a, v128_t b) {
  return wasm_f32x4_add(wasm_i32x4_shuffle(a, b, 0, 1, 4, 5), wasm_i32x4_shuffle(a, b, 2, 3, 6, 7));
}

ErrorSums quickErrorsSimd(std::span<const float> original, const float* decoded) {
  const v128_t unsign = held(0x7FFFFFFF);
  v128_t largest = wasm_f32x4_splat(0), ofErrors = largest, ofValues = largest;
  for (std::size_t i = 0; i < original.size();) {
    v128_t absolute = wasm_f32x4_splat(0), squared = absolute, before = absolute, after = absolute;
#pragma clang loop unroll_count(2)
    for (const std::size_t end = i + Reduce::kShortRun; i < end; i += 4) {
      const v128_t x = wasm_v128_load(&original[i]);
      const v128_t y = wasm_v128_load(decoded + i);
      const v128_t error = wasm_v128_and(wasm_f32x4_sub(x, y), unsign);
      largest = wasm_i32x4_max(largest, error);
      absolute = wasm_f32x4_add(absolute, error);
      squared = wasm_f32x4_add(squared, wasm_f32x4_mul(error, error));
      before = wasm_f32x4_add(before, wasm_f32x4_mul(x, x));
      after = wasm_f32x4_add(after, wasm_f32x4_mul(y, y));
    }
    const v128_t a = foldHalves(absolute, squared), b = foldHalves(before, after);
    const v128_t sums = wasm_f32x4_add(wasm_i32x4_shuffle(a, b, 0, 2, 4, 6), wasm_i32x4_shuffle(a, b, 1, 3, 5, 7));
    ofErrors = wasm_f64x2_add(ofErrors, wasm_f64x2_promote_low_f32x4(sums));
    ofValues = wasm_f64x2_add(ofValues, wasm_f64x2_promote_low_f32x4(wasm_i32x4_shuffle(sums, sums, 2, 3, 2, 3)));
  }
  std::array<float, 4> lanes{};
  wasm_v128_store(lanes.data(), largest);
  return {rangeOf(lanes.data(), 4).max, wasm_f64x2_extract_lane(ofErrors, 0), wasm_f64x2_extract_lane(ofErrors, 1),
          wasm_f64x2_extract_lane(ofValues, 0), wasm_f64x2_extract_lane(ofValues, 1)};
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

/// Calls `step(four)` for each four values. The last four are made up with the filler, which must add nothing.
template <class Step>
void forEachFour(std::span<const float> values, float filler, Step step) {
  std::size_t i = 0;
#pragma clang loop unroll_count(2)
  for (; i + 4 <= values.size(); i += 4) step(&values[i]);
  std::array<float, 4> last{filler, filler, filler, filler};
  for (std::size_t lane = 0; i + lane < values.size(); ++lane) last[lane] = values[i + lane];
  step(last.data());
}

/// With one running sum, each addition would wait for the one before it.
Totals totalsSimd(std::span<const float> values) {
  const v128_t zero = wasm_f32x4_splat(0);
  v128_t front = zero, back = zero, nonZeros = zero;
  forEachFour(values, 0, [&](const float* four) {
    front = wasm_f64x2_add(front, loadAsF64(four));
    back = wasm_f64x2_add(back, loadAsF64(four + 2));
    nonZeros = wasm_i32x4_sub(nonZeros, wasm_f32x4_ne(wasm_v128_load(four), zero));
  });
  return {total(front) + total(back), values.size() - totalCount(nonZeros)};
}

Moments momentsSimd(std::span<const float> values, double mean) {
  std::array<v128_t, 2> second{}, fourth{};
  const auto add = [&](std::size_t half, v128_t x) {
    const v128_t distance = wasm_f64x2_sub(x, wasm_f64x2_splat(mean));
    const v128_t square = wasm_f64x2_mul(distance, distance);
    second[half] = wasm_f64x2_add(second[half], square);
    fourth[half] = addSquare(fourth[half], square);
  };
  std::size_t i = 0;
  for (; i + 4 <= values.size(); i += 4) {
    add(0, loadAsF64(&values[i]));
    add(1, loadAsF64(&values[i + 2]));
  }
  const auto at = [&](std::size_t lane) { return i + lane < values.size() ? values[i + lane] : mean; };
  add(0, wasm_f64x2_make(at(0), at(1)));
  add(1, wasm_f64x2_make(at(2), mean));
  return {total(second[0]) + total(second[1]), total(fourth[0]) + total(fourth[1])};
}

/// Counting is what takes the time, so two values share one count, in a table with a cell for each pair of bins.
void histogramSimd(std::span<const float> values, double origin, double perUnit, std::span<std::uint32_t> counts) {
  constexpr std::size_t kSide = 64;
  if (counts.size() > kSide) return Reduce::scalar.histogram(values, origin, perUnit, counts);
  const v128_t last = wasm_i16x8_splat(static_cast<std::int16_t>(counts.size() - 1));
  const v128_t bias = held(kBinBias);
  const v128_t pairing = held(std::uint32_t{kSide << 16 | 1});
  const auto placesOf = [&](const float* two) {
    const v128_t distance = wasm_f64x2_sub(loadAsF64(two), wasm_f64x2_splat(origin));
    return wasm_f64x2_add(wasm_f64x2_mul(distance, wasm_f64x2_splat(perUnit)), bias);
  };
  // The upper word of a biased place rises by 1 with each bin.
  const v128_t first = held(static_cast<std::int32_t>(std::bit_cast<std::uint64_t>(kBinBias) >> 32));
  const auto binsOf = [&](const float* four) {
    const v128_t uppers = wasm_i32x4_shuffle(placesOf(four), placesOf(four + 2), 1, 3, 5, 7);
    return wasm_i32x4_sub(wasm_i32x4_max(uppers, first), first);
  };
  std::array<std::uint32_t, kSide * kSide> pairs{};
  std::size_t i = 0;
  for (; i + 8 <= values.size(); i += 8) {
    const v128_t bins = wasm_i16x8_min(wasm_i16x8_narrow_i32x4(binsOf(&values[i]), binsOf(&values[i + 4])), last);
    const v128_t cells = wasm_i32x4_dot_i16x8(bins, pairing);
    ++pairs[wasm_u32x4_extract_lane(cells, 0)];
    ++pairs[wasm_u32x4_extract_lane(cells, 1)];
    ++pairs[wasm_u32x4_extract_lane(cells, 2)];
    ++pairs[wasm_u32x4_extract_lane(cells, 3)];
  }
  std::array<v128_t, kSide / 4> columns{};
  for (std::size_t bin = 0; bin < counts.size(); ++bin) {
    v128_t row = wasm_i32x4_splat(0);
    for (std::size_t four = 0; four < columns.size(); ++four) {
      const v128_t cells = wasm_v128_load(&pairs[bin * kSide + 4 * four]);
      row = wasm_i32x4_add(row, cells);
      columns[four] = wasm_i32x4_add(columns[four], cells);
    }
    counts[bin] += totalCount(row);
  }
  for (std::size_t bin = 0; bin < counts.size(); ++bin) counts[bin] += columns[bin / 4][bin % 4];
  Reduce::scalar.histogram(values.subspan(i), origin, perUnit, counts);
}

/// Nearly every code has been seen before, so sixteen at a time are looked up in a copy of `seen` as 256 bits.
void markCodesSimd(std::span<const std::int32_t> codes, std::span<std::uint8_t> seen) {
  if (seen.size() != 256) return Reduce::scalar.markCodes(codes, seen);
  const v128_t powers = held(std::uint64_t{0x8040201008040201});
  const v128_t byte = held(0xFF), half = held(0x10101010), withinByte = held(0x07070707);
  const auto eight = [&](std::size_t at) {
    return wasm_u16x8_narrow_i32x4(wasm_v128_and(wasm_v128_load(&codes[at]), byte),
                                   wasm_v128_and(wasm_v128_load(&codes[at + 4]), byte));
  };
  for (std::size_t i = 0; i < codes.size(); i += 16) {
    std::array<std::uint16_t, 16> bits{};
#pragma clang loop unroll(disable)
    for (std::size_t word = 0; word < bits.size(); ++word)
      bits[word] = wasm_i8x16_bitmask(wasm_i8x16_neg(wasm_v128_load(&seen[16 * word])));
    const v128_t lower = wasm_v128_load(bits.data()), upper = wasm_v128_load(&bits[8]);
    for (; i + 16 <= codes.size(); i += 16) {
      const v128_t sixteen = wasm_u8x16_narrow_i16x8(eight(i), eight(i + 8));
      const v128_t place = wasm_u8x16_shr(sixteen, 3);
      const v128_t bytes =
          wasm_v128_or(wasm_i8x16_swizzle(lower, place), wasm_i8x16_swizzle(upper, wasm_i8x16_sub(place, half)));
      const v128_t bit = wasm_i8x16_swizzle(powers, wasm_v128_and(sixteen, withinByte));
      if (!wasm_i8x16_all_true(wasm_v128_and(bytes, bit))) break;
    }
    Reduce::scalar.markCodes(codes.subspan(i, std::min<std::size_t>(16, codes.size() - i)), seen);
  }
}

}  // namespace

const Reduce Reduce::simd{finiteRangeSimd,  widenSimd,  countOutsideSimd, errorsSimd,    quickErrorsSimd,
                          squaredErrorSimd, totalsSimd, momentsSimd,      histogramSimd, markCodesSimd};

}  // namespace quantscope::kernels
