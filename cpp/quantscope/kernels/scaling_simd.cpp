#include <wasm_simd128.h>

#include "quantscope/kernels/scaling.hpp"

namespace quantscope::kernels {
namespace {

/// Combines the four lanes into each of them.
template <class Combine>
v128_t across(v128_t lanes, Combine combine) {
  lanes = combine(lanes, wasm_i32x4_shuffle(lanes, lanes, 2, 3, 0, 1));
  return combine(lanes, wasm_i32x4_shuffle(lanes, lanes, 1, 0, 3, 2));
}

/// As integers, magnitudes sort as they do as floats, and the integer maximum is the cheaper.
v128_t peakBits(const float* values, const float* end) {
  v128_t peak = wasm_i32x4_splat(0);
#pragma nounroll
  for (; values != end; values += 16) {
    const auto at = [values](int i) { return wasm_f32x4_abs(wasm_v128_load(values + 4 * i)); };
    peak = wasm_i32x4_max(peak, wasm_i32x4_max(wasm_i32x4_max(at(0), at(1)), wasm_i32x4_max(at(2), at(3))));
  }
  return across(peak, wasm_i32x4_max);
}

void quantize(const float* values, std::size_t length, std::size_t segment, float limit, ActivationChunk& out) {
  const v128_t bias = wasm_f32x4_splat(kRoundingBias);
  std::int16_t* codes = out.codes;
  const float* end = values + length;
  for (std::size_t index = 0; values < end; ++index) {
    const float* stop = values + std::min<std::size_t>(segment, end - values);
    const float scale = activationScale(wasm_f32x4_extract_lane(peakBits(values, stop), 0), limit);
    const v128_t inverse = wasm_f32x4_splat(scale == 0 ? 0 : 1 / scale);
    const auto round = [&](const float* four) {
      return wasm_i32x4_sub(wasm_f32x4_add(wasm_f32x4_mul(wasm_v128_load(four), inverse), bias), bias);
    };
    v128_t sum = wasm_i32x4_splat(0);
#pragma nounroll
    for (; values != stop; values += 8, codes += 8) {
      const v128_t words = wasm_i16x8_narrow_i32x4(round(values), round(values + 4));
      wasm_v128_store(codes, words);
      sum = wasm_i32x4_add(sum, wasm_i32x4_extadd_pairwise_i16x8(words));
    }
    out.scales[index] = scale;
    out.sums[index] = wasm_i32x4_extract_lane(across(sum, wasm_i32x4_add), 0);
  }
}

void widen(const std::uint8_t* bytes, std::size_t length, int flip, int zero, ActivationChunk& out) {
  const v128_t flips = wasm_i16x8_splat(static_cast<std::int16_t>(flip));
  const v128_t zeros = wasm_i16x8_splat(static_cast<std::int16_t>(zero));
  v128_t sum = wasm_i32x4_splat(0);
#pragma nounroll
  for (std::size_t i = 0; i < length; i += 8) {
    const v128_t words = wasm_i16x8_sub(wasm_v128_xor(wasm_u16x8_load8x8(bytes + i), flips), zeros);
    wasm_v128_store(out.codes + i, words);
    sum = wasm_i32x4_add(sum, wasm_i32x4_extadd_pairwise_i16x8(words));
  }
  out.sums[0] = wasm_i32x4_extract_lane(across(sum, wasm_i32x4_add), 0);
}

/// Four finite f16. A subnormal is read as if it were normal and then corrected, since arithmetic on subnormal f32
/// stalls some CPUs.
v128_t loadF16(const std::uint16_t* halves) {
  const v128_t fields = wasm_i32x4_shl(wasm_i32x4_load16x4(halves), 13);
  const v128_t normal =
      wasm_i32x4_add(wasm_v128_and(fields, wasm_i32x4_splat(0x0FFFE000)), wasm_i32x4_splat(112 << 23));
  const v128_t subnormal = wasm_f32x4_sub(wasm_f32x4_add(normal, normal), wasm_f32x4_splat(0x1p-14F));
  return wasm_v128_or(wasm_i32x4_min(normal, subnormal), wasm_v128_and(fields, wasm_f32x4_splat(-0.0F)));
}

void expandHalves(FloatType type, const Lanes<std::uint16_t>* halves, std::size_t count, Lanes<float>* out) {
#pragma nounroll
  for (const auto* end = halves + count; halves != end; ++halves, ++out) {
    for (int i = 0; i < 16; i += 4) {
      const std::uint16_t* four = halves->data() + i;
      wasm_v128_store(out->data() + i,
                      type == FloatType::f16 ? loadF16(four) : wasm_i32x4_shl(wasm_u32x4_load16x4(four), 16));
    }
  }
}

/// Lanes 4i to 4i + 3 of 16 signed bytes.
v128_t floatsOf(v128_t bytes, int i) {
  const v128_t words = i < 2 ? wasm_i16x8_extend_low_i8x16(bytes) : wasm_i16x8_extend_high_i8x16(bytes);
  return wasm_f32x4_convert_i32x4(i % 2 == 0 ? wasm_i32x4_extend_low_i16x8(words)
                                             : wasm_i32x4_extend_high_i16x8(words));
}

void expandBytes(const Lanes<std::int8_t>* bytes, std::size_t count, Lanes<float>* out) {
#pragma nounroll
  for (const auto* end = bytes + count; bytes != end; ++bytes, ++out) {
    const v128_t all = wasm_v128_load(bytes->data());
    for (int i = 0; i < 4; ++i) wasm_v128_store(out->data() + 4 * i, floatsOf(all, i));
  }
}

void expandSuper(const SuperScales& packed, Lanes<float>* scales, Lanes<float>* offsets) {
  v128_t scaleUnits[4];
  v128_t minUnits[4];
  for (int i = 0; i < 4; ++i) {
    scaleUnits[i] = loadF16(packed.scaleUnit.data() + 4 * i);
    minUnits[i] = loadF16(packed.minUnit.data() + 4 * i);
  }
  const auto join = [](v128_t low, v128_t high) {
    return wasm_v128_or(wasm_v128_and(low, wasm_i8x16_splat(15)), wasm_v128_and(high, wasm_i8x16_splat(48)));
  };
#pragma nounroll
  for (std::size_t group = 0; group < SuperScales::kGroups; ++group) {
    const v128_t low = wasm_v128_load(packed.low[group].data());
    const v128_t high = wasm_u16x8_shr(wasm_v128_load(packed.high[group / 2].data()), group % 2 * 4);
    const v128_t scaleBytes = join(low, wasm_i16x8_shl(high, 4));
    const v128_t minBytes = join(wasm_u16x8_shr(low, 4), wasm_i16x8_shl(high, 2));
    for (int i = 0; i < 4; ++i) {
      const v128_t scale = wasm_f32x4_mul(scaleUnits[i], floatsOf(scaleBytes, i));
      const v128_t min = wasm_f32x4_mul(minUnits[i], floatsOf(minBytes, i));
      wasm_v128_store(scales[group].data() + 4 * i, scale);
      wasm_v128_store(offsets[group].data() + 4 * i, wasm_f32x4_sub(wasm_f32x4_mul(wasm_f32x4_splat(8), scale), min));
    }
  }
}

template <bool Zeros, bool Offsets>
void accumulateRows(const ActivationChunk* rows, std::size_t count, const DotTile* tiles, std::size_t segments,
                    const std::uint32_t* groups, PanelGrids grids, Results<float> out) {
#pragma nounroll
  for (std::size_t row = 0; row < count; ++row, out.first += out.stride) {
    v128_t results[4];
    for (int i = 0; i < 4; ++i) results[i] = wasm_v128_load(out.first + 4 * i);
#pragma nounroll
    for (std::size_t index = 0; index < segments; ++index) {
      const v128_t scale = wasm_v128_load32_splat(&rows[row].scales[index]);
      const v128_t sum = wasm_f32x4_convert_i32x4(wasm_v128_load32_splat(&rows[row].sums[index]));
      for (int i = 0; i < 4; ++i) {
        const auto of = [&](const Lanes<float>* values) {
          return wasm_v128_load(values[groups[index]].data() + 4 * i);
        };
        v128_t term = wasm_f32x4_convert_i32x4(wasm_v128_load(tiles[index].dots[row] + 4 * i));
        if (Zeros) term = wasm_f32x4_sub(term, wasm_f32x4_mul(of(grids.zeros), sum));
        term = wasm_f32x4_mul(term, wasm_f32x4_mul(of(grids.scales), scale));
        if (Offsets) term = wasm_f32x4_add(term, wasm_f32x4_mul(of(grids.offsets), wasm_f32x4_mul(sum, scale)));
        results[i] = wasm_f32x4_add(results[i], term);
      }
    }
    for (int i = 0; i < 4; ++i) wasm_v128_store(out.first + 4 * i, results[i]);
  }
}

void accumulate(const ActivationChunk* rows, std::size_t count, const DotTile* tiles, std::size_t segments,
                const std::uint32_t* groups, const PanelGrids& grids, Results<float> out) {
  const bool offsets = grids.offsets != nullptr;
  const auto kernel = grids.zeros != nullptr ? (offsets ? accumulateRows<true, true> : accumulateRows<true, false>)
                                             : (offsets ? accumulateRows<false, true> : accumulateRows<false, false>);
  kernel(rows, count, tiles, segments, groups, grids, out);
}

void accumulateExact(const ActivationChunk* rows, std::size_t count, const DotTile& tile,
                     const Lanes<std::int32_t>& zeros, Results<std::int32_t> out) {
#pragma nounroll
  for (std::size_t row = 0; row < count; ++row, out.first += out.stride) {
    const v128_t sum = wasm_i32x4_splat(rows[row].sums[0]);
    for (int i = 0; i < 16; i += 4) {
      const v128_t term =
          wasm_i32x4_sub(wasm_v128_load(tile.dots[row] + i), wasm_i32x4_mul(wasm_v128_load(zeros.data() + i), sum));
      wasm_v128_store(out.first + i, wasm_i32x4_add(wasm_v128_load(out.first + i), term));
    }
  }
}

float dot(const float* a, const float* b, std::size_t length) {
  v128_t runs[4] = {};
#pragma nounroll
  for (const float* end = a + length / 16 * 16; a != end; a += 16, b += 16) {
    for (int i = 0; i < 4; ++i) {
      runs[i] = wasm_f32x4_add(runs[i], wasm_f32x4_mul(wasm_v128_load(a + 4 * i), wasm_v128_load(b + 4 * i)));
    }
  }
  const v128_t four = wasm_f32x4_add(wasm_f32x4_add(runs[0], runs[2]), wasm_f32x4_add(runs[1], runs[3]));
  float sum = wasm_f32x4_extract_lane(across(four, wasm_f32x4_add), 0);
#pragma nounroll
  for (std::size_t i = 0; i < length % 16; ++i) sum += a[i] * b[i];
  return sum;
}

}  // namespace

const ScalingKernels ScalingKernels::simd = {
    .quantize = kernels::quantize,
    .widen = kernels::widen,
    .expandHalves = kernels::expandHalves,
    .expandBytes = kernels::expandBytes,
    .expandSuper = kernels::expandSuper,
    .accumulate = kernels::accumulate,
    .accumulateExact = kernels::accumulateExact,
    .dot = kernels::dot,
};

}  // namespace quantscope::kernels
