#include <wasm_simd128.h>

#include <bit>

#include "quantscope/kernels/codec/gguf/group_loops.hpp"
#include "quantscope/kernels/lanes.hpp"

namespace quantscope::kernels {
namespace {

struct FourLanes {
  using Floats = float __attribute__((vector_size(16)));
  static constexpr std::size_t kCount = 4;

  static Floats floats(v128_t x) { return std::bit_cast<Floats>(x); }
  static v128_t raw(Floats x) { return std::bit_cast<v128_t>(x); }

  /// Adding 1.5 × 2^23 leaves a small whole number in the low bits, at less cost than a saturating conversion.
  static v128_t lowBits(Floats whole) { return raw(whole + all(0x1.8p23F)); }
  static v128_t fromBytes(v128_t bytes) { return wasm_i32x4_extend_low_i16x8(wasm_i16x8_extend_low_i8x16(bytes)); }

  static Floats all(float x) { return floats(wasm_f32x4_splat(x)); }
  static Floats load(const float* from) { return floats(wasm_v128_load(from)); }
  static void store(float* to, Floats x) { wasm_v128_store(to, raw(x)); }
  static Floats min(Floats a, Floats b) { return floats(wasm_f32x4_pmin(raw(a), raw(b))); }
  static Floats max(Floats a, Floats b) { return floats(wasm_f32x4_pmax(raw(a), raw(b))); }
  static Floats abs(Floats x) { return floats(wasm_f32x4_abs(raw(x))); }
  static Floats nearest(Floats x) { return floats(wasm_f32x4_nearest(raw(x))); }
  static Floats floor(Floats x) { return floats(wasm_f32x4_floor(raw(x))); }
  static Floats trunc(Floats x) { return floats(wasm_f32x4_trunc(raw(x))); }
  static std::size_t countTrue(v128_t condition) { return std::popcount(wasm_i32x4_bitmask(condition)); }

  static Floats gather(const float* table, Floats index) {
    const v128_t at = lowBits(index);
    return Floats{table[wasm_u16x8_extract_lane(at, 0)], table[wasm_u16x8_extract_lane(at, 2)],
                  table[wasm_u16x8_extract_lane(at, 4)], table[wasm_u16x8_extract_lane(at, 6)]};
  }
  static void gatherBytes(const std::int8_t* table, Floats index, std::int8_t* to) {
    const v128_t at = lowBits(index);
    to[0] = table[wasm_u16x8_extract_lane(at, 0)];
    to[1] = table[wasm_u16x8_extract_lane(at, 2)];
    to[2] = table[wasm_u16x8_extract_lane(at, 4)];
    to[3] = table[wasm_u16x8_extract_lane(at, 6)];
  }
  static void storeBytes(std::int8_t* to, Floats whole) {
    const v128_t lowBytes = wasm_i8x16_const(0, 4, 8, 12, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
    wasm_v128_store32_lane(to, wasm_i8x16_swizzle(lowBits(whole), lowBytes), 0);
  }
  static Floats lookUp(const std::array<std::int8_t, 16>& table, const std::int8_t* codes) {
    const v128_t levels = wasm_i8x16_swizzle(wasm_v128_load(table.data()), wasm_v128_load32_zero(codes));
    return floats(wasm_f32x4_convert_i32x4(fromBytes(levels)));
  }
  static Floats widen(const std::int8_t* codes, std::int32_t* wide) {
    const v128_t integers = fromBytes(wasm_v128_load32_zero(codes));
    wasm_v128_store(wide, integers);
    return floats(wasm_f32x4_convert_i32x4(integers));
  }

  /// Both dimensions are multiples of 4.
  static void transpose(const float* from, std::size_t rows, std::size_t columns, float* to) {
    for (std::size_t row = 0; row < rows; row += 4) {
      for (std::size_t column = 0; column < columns; column += 4) {
        const auto in = [&](std::size_t i) { return wasm_v128_load(from + (row + i) * columns + column); };
        const auto out = [&](std::size_t i, v128_t x) { wasm_v128_store(to + (column + i) * rows + row, x); };
        transposeFour(in, out);
      }
    }
  }
};

}  // namespace

const GroupKernels GroupKernels::simd = GroupLoops<FourLanes>::record();

}  // namespace quantscope::kernels
