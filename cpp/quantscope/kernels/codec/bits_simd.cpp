#include <cstring>

#include "quantscope/kernels/codec/bits.hpp"
#include "quantscope/kernels/lanes.hpp"

// Eight codes take `bits` bytes. The loops read or write up to 16 bytes at each such step, and leave the codes whose
// step would reach past the end to the reference.
namespace quantscope::kernels {
namespace {

std::size_t stepsWithin(std::size_t count, int bits) {
  const std::size_t whole = count / 8;
  const auto reach = static_cast<std::size_t>(15 / bits);
  return whole > reach ? whole - reach : 0;
}

void packSimd(std::span<const std::int32_t> codes, int bits, std::uint8_t* bytes) {
  if (bits == 32) {
    if (!codes.empty()) std::memcpy(bytes, codes.data(), codes.size_bytes());
    return;
  }
  const std::size_t steps = stepsWithin(codes.size(), bits);
  const v128_t mask = wasm_i32x4_splat((1 << bits) - 1);
  const auto eight = [&](std::size_t step) {
    return wasm_u16x8_narrow_i32x4(wasm_v128_and(wasm_v128_load(&codes[8 * step]), mask),
                                   wasm_v128_and(wasm_v128_load(&codes[8 * step + 4]), mask));
  };
  const v128_t pairing = wasm_u32x4_splat((1U << bits) << 16 | 1);
  std::size_t step = 0;
  if (bits == 16) {
    for (; step < steps; ++step) wasm_v128_store(bytes + 16 * step, eight(step));
  } else if (bits == 8) {
    for (; step + 2 <= steps; step += 2)
      wasm_v128_store(bytes + 8 * step, wasm_u8x16_narrow_i16x8(eight(step), eight(step + 1)));
  } else if (bits == 4) {
    const auto four = [&](std::size_t at) { return wasm_i32x4_dot_i16x8(eight(at), pairing); };
    for (; step + 4 <= steps; step += 4) {
      wasm_v128_store(bytes + 4 * step,
                      wasm_u8x16_narrow_i16x8(wasm_u16x8_narrow_i32x4(four(step), four(step + 1)),
                                              wasm_u16x8_narrow_i32x4(four(step + 2), four(step + 3))));
    }
  } else {
    // Neighbours are joined into pairs, the pairs into fours, and the two fours into 128 bits.
    for (; step < steps && bits < 15; ++step) {
      const v128_t pairs = wasm_i32x4_dot_i16x8(eight(step), pairing);
      const v128_t fours = wasm_v128_or(wasm_v128_and(pairs, wasm_i64x2_splat(0xFFFFFFFF)),
                                        wasm_i64x2_shl(wasm_u64x2_shr(pairs, 32), 2 * bits));
      const std::uint64_t second = wasm_u64x2_extract_lane(fours, 1);
      const std::uint64_t words[] = {wasm_u64x2_extract_lane(fours, 0) | second << (4 * bits),
                                     second >> (64 - 4 * bits)};
      std::memcpy(bytes + bits * step, words, sizeof words);
    }
  }
  Bits::scalar.pack(codes.subspan(8 * step), bits, bytes + bits * step);
}

void unpackSimd(const std::uint8_t* bytes, int bits, bool isSigned, std::span<std::int32_t> codes) {
  if (bits == 32) {
    if (!codes.empty()) std::memcpy(codes.data(), bytes, codes.size_bytes());
    return;
  }
  if (bits == 8) {
    std::size_t i = 0;
    const v128_t mask = wasm_i32x4_splat(isSigned ? -1 : 0xFF);
#pragma clang loop unroll_count(4)
    for (; i + 4 <= codes.size(); i += 4) {
      const v128_t four = wasm_i32x4_extend_low_i16x8(wasm_i16x8_extend_low_i8x16(wasm_v128_load32_zero(bytes + i)));
      wasm_v128_store(&codes[i], wasm_v128_and(four, mask));
    }
    return Bits::scalar.unpack(bytes + i, bits, isSigned, codes.subspan(i));
  }
  // Each lane gathers the four bytes that its code starts in, and a multiply moves the code to the lane's top.
  std::uint32_t gather[8];
  std::uint32_t lift[8];
#pragma clang loop unroll(disable)
  for (int lane = 0; lane < 8; ++lane) {
    gather[lane] = 0x03020100U + 0x01010101U * (lane * bits / 8);
    lift[lane] = 1U << (32 - bits - lane * bits % 8);
  }
  const v128_t gathers[] = {wasm_v128_load(gather), wasm_v128_load(gather + 4)};
  const v128_t lifts[] = {wasm_v128_load(lift), wasm_v128_load(lift + 4)};
  const v128_t mask = wasm_i32x4_splat(isSigned ? -1 : (1 << bits) - 1);
  const std::size_t steps = stepsWithin(codes.size(), bits);
  for (std::size_t step = 0; step < steps; ++step) {
    const v128_t packed = wasm_v128_load(bytes + bits * step);
    for (int half = 0; half < 2; ++half) {
      const v128_t atTop = wasm_i32x4_mul(wasm_i8x16_swizzle(packed, gathers[half]), lifts[half]);
      wasm_v128_store(&codes[8 * step + 4 * half], wasm_v128_and(wasm_i32x4_shr(atTop, 32 - bits), mask));
    }
  }
  Bits::scalar.unpack(bytes + bits * steps, bits, isSigned, codes.subspan(8 * steps));
}

}  // namespace

const Bits Bits::simd{packSimd, unpackSimd};

}  // namespace quantscope::kernels
