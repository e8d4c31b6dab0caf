#pragma once

#include <wasm_simd128.h>

#include <utility>

#include "quantscope/kernels/held.hpp"
#include "quantscope/kernels/lanes.hpp"
#include "quantscope/kernels/matmul/words.hpp"

// Reads the levels of a packed run, for words_simd.cpp and words_relaxed.cpp. `Ops` has `scale`, a rounding Q15
// multiply, and `lookUp`, a swizzle. Their relaxed forms differ only for −2^15 × −2^15 and for an index above 15.
namespace quantscope::kernels {

/// Gives `use(pair, levels)` each two columns of one quad in a unit.
template <int Bits>
class FieldReader {
 public:
  static constexpr std::size_t kVectors = Bits;

  template <class Use>
  [[gnu::always_inline]] void read(const v128_t* cells, Use use) const {
    [&]<int... Pair>(std::integer_sequence<int, Pair...>) {
      (use(Pair, field<Pair * Bits / 16, Pair * Bits % 16>(cells)), ...);
    }(std::make_integer_sequence<int, kUnitColumns / 2>());
  }

 private:
  template <int Word, int Shift>
  [[gnu::always_inline]] v128_t field(const v128_t* cells) const {
    constexpr int kAbove = 16 - Bits - Shift;
    if constexpr (kAbove < 0) {
      const v128_t rest = wasm_i16x8_shl(cells[Word + 1], 16 + kAbove);
      return wasm_v128_and(wasm_v128_or(wasm_u16x8_shr(cells[Word], -kAbove), rest), top_);
    } else {
      const v128_t raised = wasm_i16x8_shl(cells[Word], kAbove);
      return Shift == 0 ? raised : wasm_v128_and(raised, top_);
    }
  }

  v128_t top_ = held((0xFFFFU << (16 - Bits) & 0xFFFFU) * 0x10001U);
};

template <class Ops>
class TableReader {
 public:
  static constexpr std::size_t kVectors = 4;

  explicit TableReader(const LevelTable& table)
      : low_(wasm_v128_load(table.low.data())), high_(wasm_v128_load(table.high.data())) {}

  template <class Use>
  [[gnu::always_inline]] void read(const v128_t* cells, Use use) const {
#pragma clang loop unroll(full)
    for (int pair = 0; pair < 16; pair += 2) {
      const v128_t codes = wasm_v128_and(wasm_u16x8_shr(cells[pair / 4], pair % 4 * 2), nibbles_);
      const v128_t low = Ops::lookUp(low_, codes);
      const v128_t high = Ops::lookUp(high_, codes);
      use(pair, wasm_i8x16_shuffle(low, high, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
      use(pair + 1, wasm_i8x16_shuffle(low, high, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31));
    }
  }

 private:
  v128_t low_;
  v128_t high_;
  v128_t nibbles_ = held(0x0F0F0F0F);
};

/// Calls `use` with the reader of that run.
template <class Ops, class Use>
void withReader(const PackedRun& run, Use use) {
  if (run.table != nullptr) return use(TableReader<Ops>(*run.table));
  switch (run.bits) {
    case 2: return use(FieldReader<2>());
    case 3: return use(FieldReader<3>());
    case 4: return use(FieldReader<4>());
    case 5: return use(FieldReader<5>());
    default: return use(FieldReader<6>());
  }
}

template <class Ops>
void fitWith(const RunGrids& stated, const RunFactors& factors, WordGrids& out) {
  const RunGrids grids = stated;
  out.stepColumns = grids.stepColumns;
  out.hasOffsets = grids.offsets != nullptr;
  const v128_t bias = held(kRoundingBias);
  const v128_t lowHalves = wasm_i64x2_replace_lane(held(0x0504050401000100), 1, 0x0D0C0D0C09080908);
  const v128_t leastBits = held(RunFactors::kLeastBits);
  const v128_t one = held(1.0F);
  v128_t perUnit[4];
  for (int quad = 0; quad < 4; ++quad) {
    const v128_t codes = loadUnsignedBytes(&factors.codes[4 * quad]);
    perUnit[quad] = wasm_i32x4_add(wasm_i32x4_shl(codes, RunFactors::kShift), leastBits);
    wasm_v128_store(&out.perUnit[4 * quad], perUnit[quad]);
    wasm_v128_store(&out.unit[4 * quad], wasm_f32x4_div(one, perUnit[quad]));
  }
  // The even steps and then the odd ones, so that the signs change once.
#pragma nounroll
  for (std::size_t first = 0; first < 2; ++first) {
    v128_t perScale[4];
    for (int quad = 0; quad < 4; ++quad) perScale[quad] = wasm_f32x4_mul(perUnit[quad], wasm_f32x4_splat(grids.reach));
#pragma nounroll
    for (std::size_t step = first; step < grids.steps; step += 2) {
      const std::size_t group = grids.groups[step];
      v128_t gains[4];
      for (int quad = 0; quad < 4; ++quad) {
        gains[quad] = wasm_f32x4_mul(wasm_v128_load(&grids.scales[group][4 * quad]), perScale[quad]);
        wasm_v128_store(&out.gains[step][4 * quad], Ops::lookUp(wasm_f32x4_add(gains[quad], bias), lowHalves));
      }
      if (grids.offsets == nullptr) continue;
      for (int quad = 0; quad < 4; ++quad) {
        v128_t offset = wasm_f32x4_mul(wasm_v128_load(&grids.offsets[group][4 * quad]), perUnit[quad]);
        if (grids.centre != 0) offset = wasm_f32x4_add(offset, gains[quad]);
        wasm_v128_store(&out.offsets[step][4 * quad], wasm_i32x4_sub(wasm_f32x4_add(offset, bias), bias));
      }
    }
    for (v128_t& factor : perUnit) factor = wasm_f32x4_neg(factor);
  }
}

template <class Ops>
void unpackWith(const PackedRun& run, const WordGrids& grids, UnpackedChunk& out) {
  withReader<Ops>(run, [&](const auto reader) {
    const auto* cells = reinterpret_cast<const v128_t*>(run.cells);
    const auto* firstGain = reinterpret_cast<const v128_t*>(grids.gains);
    const v128_t* gains = firstGain;
    const std::size_t second = grids.stepColumns == kUnitColumns ? 0 : 4;
    auto* words = reinterpret_cast<v128_t*>(out.words);
#pragma nounroll
    for (const v128_t* end = words + 2 * run.length; words != end; words += 2 * kUnitColumns, gains += second) {
#pragma nounroll
      for (v128_t* to = words; to != words + 4; ++to, ++gains, cells += reader.kVectors) {
        const auto offsetAt = [&](std::size_t i) {
          const v128_t wide = reinterpret_cast<const v128_t*>(grids.offsets)[gains - firstGain + i];
          return wasm_i16x8_shuffle(wide, wide, 0, 0, 2, 2, 4, 4, 6, 6);
        };
        const v128_t halves[] = {gains[0], gains[second]};
        const v128_t offsets[] = {offsetAt(0), offsetAt(second)};
        reader.read(cells, [&](int pair, v128_t levels) {
          to[4 * pair] = wasm_i16x8_add(Ops::scale(levels, halves[pair / 8]), offsets[pair / 8]);
        });
      }
    }
  });
}

/// The offsets are left to the end, where each meets the sum of its step's activations.
template <class Ops>
void rowWith(const PackedRun& run, const WordGrids& grids, const ActivationChunk& row, DotTile& out) {
  auto* sums = reinterpret_cast<v128_t*>(out.dots[0]);
  for (int quad = 0; quad < 4; ++quad) sums[quad] = wasm_i32x4_splat(0);
  withReader<Ops>(run, [&](const auto reader) {
    const auto* cells = reinterpret_cast<const v128_t*>(run.cells);
    const auto* gains = reinterpret_cast<const v128_t*>(grids.gains);
    const std::size_t second = grids.stepColumns == kUnitColumns ? 0 : 4;
#pragma nounroll
    for (const std::int16_t *codes = row.codes, *end = codes + run.length; codes != end; codes += kUnitColumns) {
#pragma nounroll
      for (v128_t* sum = sums; sum != sums + 4; ++sum, ++gains, cells += reader.kVectors) {
        const v128_t halves[] = {gains[0], gains[second]};
        v128_t total = *sum;
        reader.read(cells, [&](int pair, v128_t levels) {
          const v128_t words = Ops::scale(levels, halves[pair / 8]);
          total = wasm_i32x4_add(total, wasm_i32x4_dot_i16x8(wasm_v128_load32_splat(codes + 2 * pair), words));
        });
        *sum = total;
      }
      gains += second;
    }
  });
  if (!grids.hasOffsets) return;
  v128_t totals[] = {sums[0], sums[1], sums[2], sums[3]};
#pragma nounroll
  for (std::size_t step = 0, left = run.length; left > 0; ++step, left -= grids.stepColumns) {
    const v128_t sum = wasm_v128_load32_splat(row.sums + step);
    for (int quad = 0; quad < 4; ++quad) {
      totals[quad] = wasm_i32x4_add(totals[quad], wasm_i32x4_mul(sum, wasm_v128_load(&grids.offsets[step][4 * quad])));
    }
  }
  for (int quad = 0; quad < 4; ++quad) sums[quad] = totals[quad];
}

}  // namespace quantscope::kernels
