// The SIMD kernels of the codecs against their references, at every length around a vector edge. Buffers are exact,
// and outputs are followed by a guard.
#include "quantscope/kernels/codec/bits.hpp"
#include "quantscope/kernels/codec/convert.hpp"
#include "quantscope/kernels/codec/uniform.hpp"
#include "support.hpp"

using namespace quantscope;
using namespace quantscope::kernels;
using test::identical;

namespace {

constexpr std::size_t kLongest = 70;
constexpr std::size_t kGuard = 24;
constexpr std::array<std::size_t, 8> kRuns{1, 2, 3, 4, 5, 16, 33, SIZE_MAX};

/// Runs `call(family, out)` on the reference and on the fastest path, and says whether they wrote the same.
template <class Family, class Out, class Call>
bool agree(std::size_t count, Call call) {
  std::vector<Out> reference(count + kGuard, Out{77});
  std::vector<Out> fast = reference;
  call(Family::scalar, reference.data());
  call(active<Family>(), fast.data());
  return identical(reference, fast) &&
         std::all_of(fast.begin() + count, fast.end(), [](Out item) { return item == 77; });
}

/// Values with many exact ties, zeros of both signs and extremes, and parameters for as many groups.
struct Sample {
  Sample(test::Random& random, std::size_t count) : values(random.normal(count, 40)) {
    constexpr std::array kSpecial{0.0F, -0.0F, 0.49999997F, -0.49999997F, 1e-42F, 3e38F, -3e38F, 1e9F};
    for (float& value : values) {
      const int kind = random.between(0, 9);
      if (kind < 3) value = static_cast<float>(random.between(-40, 40)) / 4;
      if (kind == 3) value = kSpecial[random.between(0, kSpecial.size() - 1)];
      scales.push_back(std::array{1.0F, 0.5F, 0.3F, 1e-40F, 3e37F}[random.between(0, 4)]);
      zeroPoints.push_back(random.between(-8, 7));
      offsets.push_back(std::array{0.0F, 0.0F, -2.25F, 1e30F}[random.between(0, 3)]);
    }
  }
  [[nodiscard]] Runs runs(std::size_t length) const {
    return {length, scales.data(), zeroPoints.data(), offsets.data()};
  }

  std::vector<float> values, scales, offsets;
  std::vector<std::int32_t> zeroPoints;
};

std::vector<std::int32_t> randomCodes(test::Random& random, std::size_t count, int bits, bool isSigned) {
  std::vector<std::int32_t> codes(count);
  for (std::int32_t& code : codes) {
    const std::uint32_t word = random.bits();
    code = isSigned ? static_cast<std::int32_t>(word) >> (32 - bits) : static_cast<std::int32_t>(word >> (32 - bits));
  }
  return codes;
}

}  // namespace

TEST_CASE("Packing puts the first code in the low bits, and unpacking undoes it") {
  std::vector<std::uint8_t> bytes(2);
  active<Bits>().pack(std::array{1, -1, 2}, 3, bytes.data());
  CHECK(bytes == std::vector<std::uint8_t>{0b10'111'001, 0});

  test::Random random(1);
  for (const int bits : {2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 32}) {
    for (std::size_t count = 0; count <= 2 * kLongest; ++count) {
      const bool isSigned = random.between(0, 1) == 1;
      const std::vector<std::int32_t> codes = randomCodes(random, count, bits, isSigned);
      std::vector<std::uint8_t> packed((count * bits + 7) / 8);
      std::vector<std::int32_t> back(count);
      Bits::scalar.pack(codes, bits, packed.data());
      Bits::scalar.unpack(packed.data(), bits, isSigned, back);
      CAPTURE(bits, count);
      REQUIRE(back == codes);
      if constexpr (kHasSimd) {
        REQUIRE(agree<Bits, std::uint8_t>(packed.size(), [&](auto& k, auto* out) { k.pack(codes, bits, out); }));
        REQUIRE(agree<Bits, std::int32_t>(
            count, [&](auto& k, auto* out) { k.unpack(packed.data(), bits, isSigned, {out, count}); }));
      }
    }
  }
}

#ifdef __wasm_simd128__

TEST_CASE("SIMD quantize and dequantize equal the reference") {
  test::Random random(2);
  for (std::size_t count = 0; count <= kLongest; ++count) {
    for (const std::size_t run : kRuns) {
      const Sample sample(random, count);
      const Runs runs = sample.runs(run);
      CAPTURE(count, run);
      for (const Rounding rounding : {Rounding::even, Rounding::away, Rounding::up, Rounding::zero}) {
        const CodeRange range = count % 2 == 0 ? CodeRange{-8, 7, rounding} : CodeRange{-32768, 32767, rounding};
        REQUIRE(agree<Uniform, std::int32_t>(count,
                                             [&](auto& k, auto* out) { k.quantize(sample.values, runs, range, out); }));
      }
      REQUIRE(agree<Uniform, std::uint8_t>(
          count, [&](auto& k, auto* out) { k.quantizeToBytes(sample.values, runs, {-128, 127}, out); }));
      const std::vector<std::int32_t> codes = randomCodes(random, count, 8, true);
      REQUIRE(agree<Uniform, float>(count, [&](auto& k, auto* out) { k.dequantize(codes, runs, out); }));
    }
  }
}

TEST_CASE("SIMD minifloat and codebook kernels equal the reference") {
  test::Random random(3);
  Midpoints midpoints{};
  for (int i = 0; i < 15; ++i) midpoints[i] = static_cast<float>(i - 7) * 1.25F;
  std::array<float, 256> table{};
  for (int code = 0; code < 256; ++code) table[code] = kE5M2.decode(code);

  for (std::size_t count = 0; count <= kLongest; ++count) {
    for (const std::size_t run : kRuns) {
      const Sample sample(random, count);
      const Runs runs = sample.runs(run);
      const float factor = count % 2 == 0 ? 1.0F : 100.0F;
      CAPTURE(count, run);
      for (const Minifloat& type : {kE4M3, kE5M2, kE2M3, kE3M2, kE2M1}) {
        REQUIRE(agree<Convert, std::int32_t>(
            count, [&](auto& k, auto* out) { k.encodeMinifloat(sample.values, runs, factor, type, out); }));
      }
      REQUIRE(agree<Convert, std::int32_t>(
          count, [&](auto& k, auto* out) { k.encodeCodebook(sample.values, runs, midpoints, out); }));
      const std::vector<std::int32_t> codes = randomCodes(random, count, 8, false);
      REQUIRE(
          agree<Convert, float>(count, [&](auto& k, auto* out) { k.lookUp(codes, runs, factor, table.data(), out); }));
    }
  }
}

TEST_CASE("SIMD f16 and bf16 equal the reference on every code, unaligned and at every length") {
  std::vector<std::uint8_t> bytes{0};
  for (unsigned code = 0; code < 65536; ++code)
    bytes.insert(bytes.end(), {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(code >> 8)});
  test::Random random(4);
  for (std::size_t length = 0; length <= kLongest; ++length) {
    const std::size_t count = length == kLongest ? 65536 : length;
    const std::uint8_t* from = bytes.data() + bytes.size() - 2 * count;
    // Every magnitude that f16 holds, with half of them on a tie.
    std::vector<float> values(count);
    for (float& value : values) {
      const std::uint32_t bits = random.between(0x30000000, 0x477FE000) & (random.between(0, 1) == 1 ? ~0xFFFU : ~0U);
      value = std::bit_cast<float>(bits | random.bits() << 31);
    }
    CAPTURE(count);
    REQUIRE(agree<Convert, float>(count, [&](auto& k, auto* out) { k.decodeF16(from, {out, count}); }));
    REQUIRE(agree<Convert, float>(count, [&](auto& k, auto* out) { k.decodeBf16(from, {out, count}); }));
    REQUIRE(agree<Convert, std::int32_t>(count, [&](auto& k, auto* out) { k.encodeF16(values, out); }));
    REQUIRE(agree<Convert, std::int32_t>(count, [&](auto& k, auto* out) { k.encodeBf16(values, out); }));
  }
}

#endif
