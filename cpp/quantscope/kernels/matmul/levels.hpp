#pragma once

#include <wasm_simd128.h>

#include <utility>

#include "quantscope/kernels/held.hpp"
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

/// The offsets are left to the end, where each meets the sum of its step's activations.
template <class Ops>
void rowOfLevels(const PackedRun& run, const WordGrids& grids, const ActivationChunk& row, DotTile& out) {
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
#pragma nounroll
  for (std::size_t step = 0, steps = grids.hasOffsets ? run.length / grids.stepColumns : 0; step < steps; ++step) {
    const v128_t total = wasm_v128_load32_splat(row.sums + step);
    for (int quad = 0; quad < 4; ++quad) {
      sums[quad] = wasm_i32x4_add(sums[quad], wasm_i32x4_mul(total, wasm_v128_load(&grids.offsets[step][4 * quad])));
    }
  }
}

}  // namespace quantscope::kernels
