#pragma once

#include <utility>

#include "quantscope/kernels/held.hpp"
#include "quantscope/kernels/lanes.hpp"
#include "quantscope/kernels/matmul/levels.hpp"

// Reads the levels of a panel's codes, in SIMD. level_loops.hpp says what `Ops` has.
namespace quantscope::kernels {

/// Calls `use(pair)` for each two columns of a unit, with a constant.
template <class Use, int... Pair>
[[gnu::always_inline]] inline void forEachPair(Use use, std::integer_sequence<int, Pair...> /*pairs*/) {
  [[clang::always_inline]] (use(Pair), ...);
}
inline constexpr std::make_integer_sequence<int, kUnitColumns / 2> kPairs;

/// A reader gives two columns of the quad whose `kVectors` of a unit start at `cells`.
template <int Bits>
class FieldReader {
 public:
  static constexpr std::size_t kVectors = Bits;

  [[gnu::always_inline]] v128_t operator()(const v128_t* cells, int pair) const {
    constexpr Fields kFields(Bits);
    if (pair >= kFields.whole()) return wasm_i16x8_shl(mixed(cells, pair - kFields.whole()), 16 - Bits);
    const int shift = kFields.shiftOf(pair);
    const v128_t raised = wasm_i16x8_shl(cells[kFields.wordOf(pair)], 16 - Bits - shift);
    return shift == 0 ? raised : wasm_v128_and(raised, top_);
  }

 private:
  /// As Fields::mixed.
  [[gnu::always_inline]] static v128_t mixed(const v128_t* words, int index) {
    if (Bits == 6) {
      const v128_t* three = words + index / 2 * 3;
      return wasm_i16x8_add(wasm_u16x8_shr(three[2], 6 + index % 2 * 2), wasm_u16x8_shr(three[index % 2], 4));
    }
    v128_t mean = wasm_u16x8_shr(words[0], 1);
    for (int i = 1; i < Bits; ++i) mean = wasm_u16x8_avgr(mean, words[i]);
    return mean;
  }

  v128_t top_ = held((0xFFFFU << (16 - Bits) & 0xFFFFU) * 0x10001U);
};

template <class Ops, bool HasLowBytes>
class TableReader {
 public:
  static constexpr std::size_t kVectors = 4;

  explicit TableReader(const LevelTable& table)
      : low_(wasm_v128_load(table.low.data())), high_(wasm_v128_load(table.high.data())) {}

  [[gnu::always_inline]] v128_t operator()(const v128_t* cells, int pair) const {
    const v128_t codes = wasm_v128_and(wasm_u16x8_shr(cells[pair / 4], pair % 4 / 2 * 4), nibbles_);
    const v128_t low = HasLowBytes ? Ops::lookUp(low_, codes) : low_;
    const v128_t high = Ops::lookUp(high_, codes);
    return zipBytes(low, high, pair % 2);
  }

 private:
  v128_t low_;
  v128_t high_;
  v128_t nibbles_ = held(0x0F0F0F0F);
};

template <class Ops, class Use>
void withReader(const WordFormat& format, Use use) {
  if (const LevelTable* table = format.table) {
    const bool hasLowBytes = wasm_v128_any_true(wasm_v128_load(table->low.data()));
    return hasLowBytes ? use(TableReader<Ops, true>(*table)) : use(TableReader<Ops, false>(*table));
  }
  switch (format.bits) {
    case 2: return use(FieldReader<2>());
    case 3: return use(FieldReader<3>());
    case 4: return use(FieldReader<4>());
    case 5: return use(FieldReader<5>());
    default: return use(FieldReader<6>());
  }
}

}  // namespace quantscope::kernels
