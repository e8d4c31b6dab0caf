#include <numeric>

#include "quantscope/kernels/matmul/hamming.hpp"
#include "quantscope/kernels/matmul/levels.hpp"
#include "quantscope/matmul/join.hpp"
#include "quantscope/matmul/requantize.hpp"
#include "quantscope/matmul/search.hpp"
#include "support.hpp"

namespace quantscope::matmul {
namespace {

using kernels::Path;
using test::onPath;
using test::Random;

std::vector<float> product(const Weights& weights, const std::vector<float>& x) {
  const std::size_t rows = x.size() / weights.columns();
  std::vector<float> out(rows * weights.rows());
  weights.multiply({x.data(), rows, weights.columns()}, out);
  return out;
}

/// The largest error against f64 and the decoded weights, as a share of |x| × |w|.
double worstError(const std::vector<float>& out, const std::vector<float>& x, const std::vector<float>& w,
                  std::size_t k) {
  const std::size_t n = w.size() / k;
  double worst = 0;
  for (std::size_t i = 0; i < out.size(); ++i) {
    const auto left = std::span(x).subspan(i / n * k, k);
    const auto right = std::span(w).subspan(i % n * k, k);
    double sum = 0;
    for (std::size_t j = 0; j < k; ++j) sum += static_cast<double>(left[j]) * right[j];
    worst = std::max(worst, std::abs(out[i] - sum) / (normOf(left) * normOf(right) + 1e-300));
  }
  return worst;
}

void checkProduct(const char* scheme, std::size_t m, std::size_t k, std::size_t n, double tolerance) {
  CAPTURE(scheme, m, k, n);
  Random random(m + 31 * k + 977 * n);
  const Quantized quantized = quantize(random.normal(n * k, 0.02), {n, k}, parseScheme(scheme));
  const Weights weights(sourceOf(quantized));
  const auto x = random.normal(m * k);
  const auto out = product(weights, x);
  CHECK(worstError(out, x, dequantize(quantized), k) < tolerance);
  CHECK(test::identical(out, onPath(Path::scalar, [&] { return product(weights, x); })));
  // Only once a product has measured the weights can a row take the kernel that stores no words.
  if (m <= 2) CHECK(test::identical(out, product(weights, x)));
}

Quantized codesMatrix(std::vector<std::uint8_t> bytes, Index k, int zeroPoint) {
  Quantized matrix = {parseScheme("int8:mode=affine"), {bytes.size() / k, k}, {}};
  matrix.packed.data = std::move(bytes);
  matrix.packed.scales = {1};
  matrix.packed.zeroPoints = {zeroPoint};
  return matrix;
}

std::vector<std::int32_t> exactProduct(const std::vector<std::uint8_t>& a, bool isSigned, int zeroPoint,
                                       const Quantized& b) {
  const Weights weights(sourceOf(b));
  const std::size_t rows = a.size() / weights.columns();
  std::vector<std::int32_t> out(rows * weights.rows());
  weights.multiplyExact({{a.data(), rows, weights.columns()}, isSigned, zeroPoint}, out);
  return out;
}

/// gemmlowp's two steps, from their definitions in exact arithmetic.
std::int64_t roundTwice(std::int32_t value, std::int32_t multiplier, int shift) {
  const long double high = std::floor(std::ldexp(static_cast<long double>(value) * multiplier, -31) + 0.5L);
  return static_cast<std::int64_t>(std::round(std::ldexp(high, -shift)));
}

}  // namespace

TEST_CASE("matmul matches the decoded weights at every length around a vector, a segment and a chunk", "[matmul]") {
  std::vector<std::size_t> lengths(34);
  std::iota(lengths.begin(), lengths.end(), 1);
  lengths.insert(lengths.end(), {47, 48, 49, 511, 512, 513, 1041});
  for (const std::size_t k : lengths) {
    for (const char* scheme : {"int8:axis=0", "uint8:block=16,scale=bf16", "uint8:axis=1,mode=minmax"}) {
      checkProduct(scheme, 5, k, 17, 1e-4);
    }
    for (const char* scheme : {"int4:block=32,scale=f16", "uint4:block=48,mode=minmax"})
      checkProduct(scheme, 5, k, 17, 2e-2);
    for (const char* scheme : {"int6:block=16", "int3:block=48", "nf4:block=16", "fp16", "fp8_e4m3:block=32"}) {
      checkProduct(scheme, 5, k, 17, 2e-4);
    }
    checkProduct("fp32", 5, k, 17, 1e-6);
    checkProduct("int6:block=8", 2, k, 3, 1e-6);
  }
}

TEST_CASE("matmul takes every number of rows around a tile and a panel", "[matmul]") {
  for (const char* scheme : {"int8", "q8_0", "q4_0", "q4_k"}) {
    for (std::size_t m = 1; m <= 9; ++m) checkProduct(scheme, m, 256, 3, 2e-3);
    for (const std::size_t n : {1, 15, 16, 17, 33}) checkProduct(scheme, 4, 768, n, 2e-3);
  }
}

TEST_CASE("Strassen's method gives the reference's bits, at the largest codes too", "[matmul]") {
  for (const std::size_t m : {14, 15, 16, 21, 27}) {
    for (const std::size_t k : {1, 17, 528}) checkProduct("uint8:axis=0", m, k, 49, 1e-4);
  }
  checkProduct("int8:block=512", 141, 520, 50, 1e-4);
  const Weights lowest(sourceOf(codesMatrix(std::vector<std::uint8_t>(64 * 512, 128), 512, 0)));
  CHECK(product(lowest, std::vector<float>(16 * 512, -16383)) == std::vector<float>(16 * 64, 16383.0F * 128 * 512));
}

TEST_CASE("every format with words matches its decoded weights, by each kernel", "[matmul]") {
  for (const char* scheme : {"q8_0", "q5_0", "q5_1", "q4_1", "q6_k", "q5_k", "q3_k", "q2_k", "iq4_nl", "iq4_xs", "bf16",
                             "mxfp4", "mxfp8", "fp8_e5m2", "int2:block=32", "fp4_e2m1:block=64,scale=bf16"}) {
    for (const std::size_t m : {1, 6, 21}) checkProduct(scheme, m, 512, m < 16 ? 17 : 49, 1e-4);
  }
}

TEST_CASE("one or two rows take more runs than fit in one call, and a short last one", "[matmul]") {
  constexpr std::size_t kWhole = (kernels::kMostRuns + 1) * kernels::kRunColumns;
  for (const std::size_t m : {1, 2}) {
    checkProduct("q2_k", m, kWhole, 3, 1e-4);
    for (const char* scheme : {"q5_1", "int3:block=48,scale=f16", "nf4"}) checkProduct(scheme, m, kWhole + 96, 3, 1e-4);
  }
}

TEST_CASE("words that all agree in sign do not overflow", "[matmul]") {
  for (const char* scheme : {"q6_k", "q4_1", "q2_k", "nf4", "fp16"}) {
    const Quantized quantized = quantize(std::vector<float>(64 * 256, -3), {64, 256}, parseScheme(scheme));
    const float weight = dequantize(quantized)[0];
    for (const float sum : product(Weights(sourceOf(quantized)), std::vector<float>(17 * 256, 5))) {
      REQUIRE(sum == Approx(256 * 5 * weight).epsilon(1e-3));
    }
  }
}

TEST_CASE("each layout of cells gives back its codes, and leaves the other rows alone", "[matmul]") {
  using kernels::Cells;
  const std::pair<Cells, int> layouts[] = {
      {Cells::pairs, 4},  {Cells::pairs, 8},  {Cells::fields, 2}, {Cells::fields, 3}, {Cells::fields, 5},
      {Cells::fields, 6}, {Cells::fields, 4}, {Cells::levels, 4}, {Cells::floats, 8}, {Cells::floats, 32}};
  constexpr std::size_t kColumns = 96;
  Random random(5);
  for (const auto& [cells, bits] : layouts) {
    std::vector<std::uint8_t> panel(kColumns * kernels::kPanelRows * bits / 8, 0xA5);
    std::vector<std::int32_t> codes(kColumns * kernels::kPanelRows);
    for (std::int32_t& code : codes) code = static_cast<std::int32_t>(random.bits()) >> (32 - bits);
    for (std::size_t lane = 0; lane < kernels::kPanelRows; ++lane) {
      kernels::Lane(cells, bits, lane).put(std::span(codes).subspan(lane * kColumns, kColumns), 0, panel.data());
    }
    for (std::size_t i = 0; i < codes.size(); ++i) {
      REQUIRE(kernels::Lane(cells, bits, i / kColumns).signedAt(panel.data(), i % kColumns) == codes[i]);
    }
  }
}

TEST_CASE("every finite f16 scale expands exactly", "[matmul]") {
  std::vector<kernels::Lanes<std::uint16_t>> halves(2 * 0x7C00 / kernels::kPanelRows);
  for (std::size_t i = 0; i < halves.size() * kernels::kPanelRows; ++i) {
    halves[i / kernels::kPanelRows][i % kernels::kPanelRows] = static_cast<std::uint16_t>(i / 2 + i % 2 * 0x8000);
  }
  const auto expand = [&] {
    std::vector<kernels::Lanes<float>> floats(halves.size());
    kernels::active<kernels::ScalingKernels>().expandScales(
        ScaleType::f16, reinterpret_cast<const std::uint8_t*>(halves.data()), halves.size(), floats.data());
    return floats;
  };
  CHECK(expand().back().back() == -65504);
  CHECK(test::identical(expand(), onPath(Path::scalar, expand)));
}

TEST_CASE("the integer product is exact for both signs and any zero points", "[matmul]") {
  Random random(7);
  for (const std::size_t k : {1, 2, 7, 15, 16, 17, 33, 511, 512, 513, 1100}) {
    const std::size_t m = 1 + k % 7 + k % 2 * 16;
    const std::size_t n = 62 + k % 5;
    const bool isSigned = k % 2 == 0;
    const int zeroA = random.between(0, 255) - (isSigned ? 128 : 0);
    const int zeroB = random.between(-128, 127);
    std::vector<std::uint8_t> a(m * k);
    std::vector<std::uint8_t> b(n * k);
    for (auto* bytes : {&a, &b}) std::ranges::generate(*bytes, [&] { return random.bits(); });
    std::vector<std::int32_t> expected(m * n);
    for (std::size_t i = 0; i < m * n * k; ++i) {
      const std::uint8_t left = a[i / k / n * k + i % k];
      const auto right = static_cast<std::int8_t>(b[i / k % n * k + i % k]);
      expected[i / k] += ((isSigned ? static_cast<std::int8_t>(left) : left) - zeroA) * (right - zeroB);
    }
    for (const Path path : {Path::scalar, Path::simd}) {
      CHECK(onPath(path, [&] { return exactProduct(a, isSigned, zeroA, codesMatrix(b, k, zeroB)); }) == expected);
    }
  }
}

TEST_CASE("only a result outside int32 overflows", "[matmul]") {
  const auto extremes = [](std::size_t k) {
    return exactProduct(std::vector<std::uint8_t>(k, 255), false, 0,
                        codesMatrix(std::vector<std::uint8_t>(k, 127), k, -128));
  };
  CHECK(extremes(33025)[0] == 33025 * 255 * 255);
  CHECK_THROWS_WITH(extremes(33026), Catch::Contains("overflow") && Catch::Contains("2147515650"));

  // The sum passes 2^31 halfway, and comes back.
  std::vector<std::uint8_t> b(140001, 127);
  std::fill_n(b.begin(), 70000, static_cast<std::uint8_t>(-127));
  CHECK(exactProduct(std::vector<std::uint8_t>(b.size(), 255), false, 0, codesMatrix(b, b.size(), 0))[0] == 255 * 127);
}

TEST_CASE("a fixed-point multiplier rounds as gemmlowp does", "[matmul]") {
  constexpr std::int32_t kHalf = 1 << 30;
  CHECK(FixedMultiplier{kHalf, 0}.apply(3) == 2);
  CHECK(FixedMultiplier{kHalf, 0}.apply(-3) == -1);
  CHECK(FixedMultiplier{kHalf, 1}.apply(-6) == -2);
  CHECK(FixedMultiplier{kHalf, 1}.apply(5) == 2);  // Rounded once, 1.25 would be 1.
  CHECK(FixedMultiplier{kHalf, -2}.apply(-7) == -14);
  CHECK(FixedMultiplier{kHalf, -31}.apply(-7) == -kHalf);
  CHECK(FixedMultiplier::of(0.1875).apply(1600) == 300);
  CHECK(FixedMultiplier::of(1 - 0x1p-40).apply(-12345) == -12345);
  CHECK(FixedMultiplier::of(1e-300).apply(INT32_MAX) == 0);
  Random random(3);
  for (int i = 0; i < 2000; ++i) {
    const std::int32_t value = static_cast<std::int32_t>(random.bits()) >> random.between(10, 30);
    const FixedMultiplier factor = {static_cast<std::int32_t>(random.bits() / 2), random.between(0, 12)};
    REQUIRE(factor.apply(value) == roundTwice(value, factor.multiplier, factor.shift));
  }
}

TEST_CASE("search ranks appended rows with the first, and breaks ties by index", "[matmul]") {
  const Scheme scheme = parseScheme("int8:axis=0");
  Weights weights(sourceOf(quantize(std::vector<float>{1, 0, 0, 0, 0, 2}, {3, 2}, scheme)));
  weights.append(sourceOf(quantize(std::vector<float>{4, 0, -1, 0}, {2, 2}, scheme)));
  const std::vector<float> query = {2, 0};
  const auto found = [&](const Search& request) {
    std::vector<std::int32_t> indices(request.count);
    std::vector<float> scores(request.count);
    search(weights, {query.data(), 1, 2}, request, {indices.data(), scores.data()});
    return indices;
  };
  CHECK(found({6}) == std::vector<std::int32_t>{3, 0, 1, 2, 4, -1});
  CHECK(found({3, Metric::cosine}) == std::vector<std::int32_t>{0, 3, 1});
  CHECK(found({3, Metric::l2}) == std::vector<std::int32_t>{0, 1, 3});
  const std::uint8_t wanted[] = {0, 0, 1, 0, 1};
  CHECK(found({2, Metric::dot, wanted}) == std::vector<std::int32_t>{2, 4});
  const std::int32_t some[] = {0, 3};
  CHECK(found({2, Metric::dot, nullptr, some}) == std::vector<std::int32_t>{3, 0});
  weights.remove(some);
  CHECK(found({4}) == std::vector<std::int32_t>{1, 2, 4, -1});
}

TEST_CASE("weights join their rows into the matrix that they came from", "[matmul]") {
  struct Joined final : PieceSink {
    void take(const Packed& piece) override {
      append(packed.data, piece.data);
      append(packed.scales, piece.scales);
      append(packed.zeroPoints, piece.zeroPoints);
      append(packed.offsets, piece.offsets);
      append(packed.widths, piece.widths);
      if (piece.globalScale) packed.globalScale = piece.globalScale;
    }
    Packed packed;
  };
  Random random(11);
  for (const char* name : {"int8", "uint4:axis=1", "int3:flat=100,tile=3x5", "uint7:block=2x9,mode=minmax", "q4_k",
                           "q5_1", "nvfp4", "adaptive:tol=0.01", "bf16", "binary"}) {
    CAPTURE(name);
    const Scheme scheme = parseScheme(name);
    const std::size_t k = scheme.format->rowMultiple > 1 ? 256 : 77;
    const Quantized source = quantize(random.normal(19 * k), {19, k}, scheme);
    Weights weights(sourceOf(source));
    std::vector<std::int32_t> every(19);
    std::iota(every.begin(), every.end(), 0);
    weights.remove(every);
    weights.replace(every.data(), sourceOf(source));
    Joined joined;
    REQUIRE(joinRows(weights, scheme, joined));
    CHECK(joined.packed.data == source.packed.data);
    CHECK(dequantize({scheme, source.shape, joined.packed}) == dequantize(source));
  }
}

TEST_CASE("Hamming distances match the reference, also where every bit differs", "[matmul]") {
  Random random(13);
  for (const std::size_t lines : {8, 48, 248, 256, 520}) {
    std::vector<std::uint8_t> a(lines * kernels::kPanelRows);
    std::vector<std::uint8_t> b(a.size());
    for (auto* bytes : {&a, &b}) std::ranges::generate(*bytes, [&] { return random.bits(); });
    for (std::size_t i = 0; i < a.size(); i += kernels::kPanelRows) b[i] = static_cast<std::uint8_t>(~a[i]);
    const auto distances = [&] {
      std::vector<float> out(kernels::kPanelRows);
      kernels::active<kernels::Hamming>().distances(a.data(), b.data(), lines, out.data());
      return out;
    };
    CHECK(distances()[0] == -8.0F * lines);
    CHECK(distances() == onPath(Path::scalar, distances));
  }
}

}  // namespace quantscope::matmul
