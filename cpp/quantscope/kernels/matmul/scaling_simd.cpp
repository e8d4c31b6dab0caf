#include <wasm_simd128.h>

#include "quantscope/kernels/held.hpp"
#include "quantscope/kernels/matmul/scaling.hpp"

namespace quantscope::kernels {
namespace {

/// Combines the four lanes into each of them.
template <class Combine>
v128_t across(v128_t lanes, Combine combine) {
  lanes = combine(lanes, wasm_i32x4_shuffle(lanes, lanes, 2, 3, 0, 1));
  return combine(lanes, wasm_i32x4_shuffle(lanes, lanes, 1, 0, 3, 2));
}

/// As integers, magnitudes sort as they do as floats, and the integer maximum is the cheaper.
float peakOf(const float* values, const float* end, v128_t magnitude) {
  v128_t peak = wasm_i32x4_splat(0);
#pragma nounroll
  for (; values != end; values += 16) {
    const auto at = [&](int i) { return wasm_v128_and(wasm_v128_load(values + 4 * i), magnitude); };
    peak = wasm_i32x4_max(peak, wasm_i32x4_max(wasm_i32x4_max(at(0), at(1)), wasm_i32x4_max(at(2), at(3))));
  }
  return wasm_f32x4_extract_lane(across(peak, wasm_i32x4_max), 0);
}

void quantize(const float* values, std::size_t length, std::size_t segment, float limit, ActivationChunk& out) {
  const v128_t bias = held(kRoundingBias);
  const v128_t magnitude = held(0x7FFFFFFF);
  std::int16_t* codes = out.codes;
  const float* end = values + length;
  for (std::size_t index = 0; values < end; ++index) {
    const float* stop = values + std::min<std::size_t>(segment, end - values);
    const float scale = activationScale(peakOf(values, stop, magnitude), limit);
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

/// Loads four finite f16. A subnormal is read as if it were normal and then corrected, since arithmetic on subnormal
/// f32 stalls some CPUs.
auto f16Loader() {
  return [magnitude = held(0x0FFFE000), bias = held(112 << 23), smallest = held(0x1p-14F),
          sign = held(-0.0F)](const std::uint16_t* halves) {
    const v128_t fields = wasm_i32x4_shl(wasm_i32x4_load16x4(halves), 13);
    const v128_t normal = wasm_i32x4_add(wasm_v128_and(fields, magnitude), bias);
    const v128_t subnormal = wasm_f32x4_sub(wasm_f32x4_add(normal, normal), smallest);
    return wasm_v128_or(wasm_i32x4_min(normal, subnormal), wasm_v128_and(fields, sign));
  };
}

void expandHalves(FloatType type, const Lanes<std::uint16_t>* halves, std::size_t count, Lanes<float>* out) {
  const auto loadF16 = f16Loader();
#pragma nounroll
  for (const auto* end = halves + count; halves != end; ++halves, ++out) {
    for (int i = 0; i < 16; i += 4) {
      const std::uint16_t* four = halves->data() + i;
      wasm_v128_store(out->data() + i,
                      type == FloatType::f16 ? loadF16(four) : wasm_i32x4_shl(wasm_u32x4_load16x4(four), 16));
    }
  }
}

/// Four signed bytes.
v128_t loadBytes(const void* bytes) {
  return wasm_f32x4_convert_i32x4(
      wasm_i32x4_extend_low_i16x8(wasm_i16x8_extend_low_i8x16(wasm_v128_load32_zero(bytes))));
}

void expandBytes(const Lanes<std::int8_t>* bytes, std::size_t count, Lanes<float>* out) {
#pragma nounroll
  for (const auto* end = bytes + count; bytes != end; ++bytes, ++out) {
    for (int i = 0; i < 16; i += 4) wasm_v128_store(out->data() + i, loadBytes(bytes->data() + i));
  }
}

void expandSuper(const SuperScales& packed, Lanes<float>* scales, Lanes<float>* offsets) {
  Lanes<std::uint8_t> numbers[SuperScales::kGroups][2];
  const v128_t lowBits = held(0x0F0F0F0F);
  const v128_t highBits = held(0x30303030);
  const auto join = [&](v128_t low, v128_t high) {
    return wasm_v128_or(wasm_v128_and(low, lowBits), wasm_v128_and(high, highBits));
  };
#pragma nounroll
  for (std::size_t group = 0; group < SuperScales::kGroups; ++group) {
    const v128_t low = wasm_v128_load(packed.low[group].data());
    const v128_t high = wasm_u16x8_shr(wasm_v128_load(packed.high[group / 2].data()), group % 2 * 4);
    wasm_v128_store(numbers[group][0].data(), join(low, wasm_i16x8_shl(high, 4)));
    wasm_v128_store(numbers[group][1].data(), join(wasm_u16x8_shr(low, 4), wasm_i16x8_shl(high, 2)));
  }
  const auto loadF16 = f16Loader();
  const v128_t eight = held(8.0F);
#pragma nounroll
  for (std::size_t lane = 0; lane < kPanelRows; lane += 4) {
    const v128_t scaleUnit = loadF16(packed.scaleUnit.data() + lane);
    const v128_t minUnit = loadF16(packed.minUnit.data() + lane);
#pragma nounroll
    for (std::size_t group = 0; group < SuperScales::kGroups; ++group) {
      const v128_t scale = wasm_f32x4_mul(scaleUnit, loadBytes(numbers[group][0].data() + lane));
      const v128_t min = wasm_f32x4_mul(minUnit, loadBytes(numbers[group][1].data() + lane));
      wasm_v128_store(scales[group].data() + lane, scale);
      wasm_v128_store(offsets[group].data() + lane, wasm_f32x4_sub(wasm_f32x4_mul(eight, scale), min));
    }
  }
}

template <bool Zeros, bool Offsets>
void accumulateRows(const ActivationChunk* rows, std::size_t count, const DotTile* tiles, std::size_t segments,
                    const std::uint32_t* groups, PanelGrids grids, Lanes<float>* out) {
#pragma nounroll
  for (std::size_t row = 0; row < count; ++row, ++out) {
    v128_t results[4];
    for (int i = 0; i < 4; ++i) results[i] = wasm_v128_load(out->data() + 4 * i);
#pragma nounroll
    for (std::size_t index = 0; index < segments; ++index) {
      const v128_t scale = wasm_v128_load32_splat(&rows[row].scales[index]);
      const v128_t sum = wasm_f32x4_convert_i32x4(wasm_v128_load32_splat(&rows[row].sums[index]));
      for (int i = 0; i < 4; ++i) {
        const auto of = [&](const Lanes<float>* values) {
          return wasm_v128_load(values[groups[index]].data() + 4 * i);
        };
        v128_t term =
            wasm_f32x4_convert_i32x4(wasm_v128_load(tiles[index + row / kTileRows].dots[row % kTileRows] + 4 * i));
        if (Zeros) term = wasm_f32x4_sub(term, wasm_f32x4_mul(of(grids.zeros), sum));
        term = wasm_f32x4_mul(term, wasm_f32x4_mul(of(grids.scales), scale));
        if (Offsets) term = wasm_f32x4_add(term, wasm_f32x4_mul(of(grids.offsets), wasm_f32x4_mul(sum, scale)));
        results[i] = wasm_f32x4_add(results[i], term);
      }
    }
    for (int i = 0; i < 4; ++i) wasm_v128_store(out->data() + 4 * i, results[i]);
  }
}

void accumulate(const ActivationChunk* rows, std::size_t count, const DotTile* tiles, std::size_t segments,
                const std::uint32_t* groups, const PanelGrids& grids, Lanes<float>* out) {
  const bool offsets = grids.offsets != nullptr;
  const auto kernel = grids.zeros != nullptr ? (offsets ? accumulateRows<true, true> : accumulateRows<true, false>)
                                             : (offsets ? accumulateRows<false, true> : accumulateRows<false, false>);
  kernel(rows, count, tiles, segments, groups, grids, out);
}

void accumulateExact(const ActivationChunk* rows, std::size_t count, const DotTile* tiles,
                     const Lanes<std::int32_t>& zeros, Lanes<std::int32_t>* out) {
#pragma nounroll
  for (std::size_t row = 0; row < count; ++row, ++out) {
    const v128_t sum = wasm_v128_load32_splat(rows[row].sums);
    for (int i = 0; i < 16; i += 4) {
      const v128_t term = wasm_i32x4_sub(wasm_v128_load(tiles[row / kTileRows].dots[row % kTileRows] + i),
                                         wasm_i32x4_mul(wasm_v128_load(zeros.data() + i), sum));
      wasm_v128_store(out->data() + i, wasm_i32x4_add(wasm_v128_load(out->data() + i), term));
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

void moveResults(void* from, std::size_t rows, void* to, std::size_t stride) {
  const v128_t zero = wasm_i32x4_splat(0);
#pragma nounroll
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < kPanelRows; i += 4) {
      float* source = static_cast<float*>(from) + row * kPanelRows + i;
      wasm_v128_store(static_cast<float*>(to) + row * stride + i, wasm_v128_load(source));
      wasm_v128_store(source, zero);
    }
  }
}

}  // namespace

const ScalingKernels ScalingKernels::simd = {kernels::quantize,        kernels::widen,       kernels::expandHalves,
                                             kernels::expandBytes,     kernels::expandSuper, kernels::accumulate,
                                             kernels::accumulateExact, kernels::moveResults, kernels::dot};

}  // namespace quantscope::kernels
