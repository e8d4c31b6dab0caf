#include <wasm_simd128.h>

#include "quantscope/kernels/held.hpp"
#include "quantscope/kernels/lanes.hpp"
#include "quantscope/kernels/matmul/narrow_floats.hpp"
#include "quantscope/kernels/matmul/rounding.hpp"

namespace quantscope::kernels {
namespace {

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
  const v128_t magnitude = held(0x7FFFFFFF);
  for (std::size_t first = 0, index = 0; first < length; first += segment, ++index) {
    const std::size_t count = std::min(segment, length - first);
    out.scales[index] = activationScale(peakOf(values + first, values + first + count, magnitude), limit);
    out.sums[index] = roundToCodes(values + first, count, out.scales[index], out.codes + first);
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

v128_t loadTops(const std::uint8_t* halves) { return wasm_i32x4_shl(wasm_u32x4_load16x4(halves), 16); }

void expandScales(ScaleType type, const std::uint8_t* stored, std::size_t count, Lanes<float>* out) {
  const auto expand = [&](std::size_t bytes, auto load) {
#pragma nounroll
    for (const auto* end = out + count; out != end; ++out) {
      for (int i = 0; i < 16; i += 4, stored += 4 * bytes) wasm_v128_store(out->data() + i, load(stored));
    }
  };
  if (type == ScaleType::bf16) return expand(2, loadTops);
  if (type == ScaleType::f16)
    return expand(2, [widen = NarrowFloats<5>()](auto* four) { return widen(loadTops(four)); });
  expand(1, [least = held(1 << 22)](auto* four) {
    return wasm_i32x4_max(wasm_i32x4_shl(loadUnsignedBytes(four), 23), least);
  });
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

void expandSuper(const SuperFormat& stated, const std::uint8_t* block, Lanes<float>* scales, Lanes<float>* offsets) {
  const SuperFormat format = stated;
  Lanes<std::int8_t> room[32];
  const Lanes<std::int8_t>* numbers = unpackMultipliers(format, block, room);
  const v128_t lowering = wasm_i32x4_splat((127 - format.headroom()) << 23);
  const NarrowFloats<5> widen;
  const auto forEachGroup = [&](std::size_t which, auto use) {
    v128_t units[4];
    for (int quad = 0; quad < 4; ++quad)
      units[quad] = wasm_f32x4_mul(widen(loadTops(block + 32 * which + 8 * quad)), lowering);
    const Lanes<std::int8_t>* from = numbers + which * format.groups;
#pragma nounroll
    for (std::size_t group = 0; group < format.groups; ++group) {
      for (int quad = 0; quad < 4; ++quad) {
        const v128_t multipliers = loadBytes(&from[group][4 * quad]);
        use(&scales[group][4 * quad], &offsets[group][4 * quad], wasm_f32x4_mul(units[quad], multipliers));
      }
    }
  };
  forEachGroup(0, [](float* scale, float* /*offset*/, v128_t product) { wasm_v128_store(scale, product); });
  if (!format.hasMins) return;
  forEachGroup(1, [centre = wasm_f32x4_splat(format.centre)](const float* scale, float* offset, v128_t min) {
    wasm_v128_store(offset, wasm_f32x4_sub(wasm_f32x4_mul(centre, wasm_v128_load(scale)), min));
  });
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

const Lanes<std::int8_t>* unpackMultipliers(const SuperFormat& format, const std::uint8_t* block,
                                            Lanes<std::int8_t>* room) {
  const auto* line = reinterpret_cast<const v128_t*>(block + format.multipliersAt());
  if (format.bits == 8) return reinterpret_cast<const Lanes<std::int8_t>*>(line);
  auto* to = reinterpret_cast<v128_t*>(room);
  const v128_t* end = to + format.multipliers();
  if (format.bits == 4) {
    const v128_t mask = held(0x78787878);
#pragma nounroll
    for (; to != end; to += 4, line += 2) {
      for (int i = 0; i < 2; ++i) {
        const v128_t both = line[i];
        to[2 * i] = wasm_v128_and(wasm_i16x8_shl(both, 3), mask);
        to[2 * i + 1] = wasm_v128_and(wasm_u16x8_shr(both, 1), mask);
      }
    }
    return room;
  }
  const v128_t lowBits = held(0x1E1E1E1E);
  const v128_t highBits = held(0x60606060);
  const v128_t factor = wasm_i16x8_splat(static_cast<std::int16_t>(format.headroom()));  // 2^(headroom − 1)
  const v128_t lowest = wasm_i8x16_splat(static_cast<std::int8_t>(format.lowest << format.headroom()));
  const auto join = [&](v128_t low, v128_t high) {
    const v128_t doubled = wasm_v128_or(wasm_v128_and(low, lowBits), wasm_v128_and(high, highBits));
    return wasm_i8x16_add(wasm_i16x8_mul(doubled, factor), lowest);
  };
#pragma nounroll
  for (const v128_t* top = line + format.multipliers() / 2; to != end; to += 4, line += 2, ++top) {
    const v128_t lows[] = {line[0], line[1]};
    const v128_t high = *top;
    to[0] = join(wasm_i16x8_shl(lows[0], 1), wasm_i16x8_shl(high, 5));
    to[1] = join(wasm_u16x8_shr(lows[0], 3), wasm_i16x8_shl(high, 3));
    to[2] = join(wasm_i16x8_shl(lows[1], 1), wasm_i16x8_shl(high, 1));
    to[3] = join(wasm_u16x8_shr(lows[1], 3), wasm_u16x8_shr(high, 1));
  }
  return room;
}

const ScalingKernels ScalingKernels::simd = {kernels::quantize,        kernels::widen,       kernels::expandScales,
                                             kernels::expandBytes,     kernels::expandSuper, kernels::accumulate,
                                             kernels::accumulateExact, kernels::moveResults, kernels::dot};

}  // namespace quantscope::kernels
