// The codecs as a whole. tests/lib checks their values against references; this runs them under the sanitizers.
#include "quantscope/analysis/calibration.hpp"
#include "quantscope/analysis/comparison.hpp"
#include "quantscope/schemes/formats.hpp"
#include "quantscope/schemes/quantized.hpp"
#include "support.hpp"

using namespace quantscope;
using test::identical;

namespace {

Report reportOf(std::string_view scheme, const Shape& shape, std::span<const float> values, std::size_t piece) {
  Comparison comparison(scheme, shape);
  while (!comparison.done()) {
    for (std::size_t at = 0; at < values.size(); at += piece)
      comparison.push(values.subspan(at, std::min(piece, values.size() - at)));
  }
  REQUIRE(!comparison.error());
  return comparison.report();
}

constexpr std::array kKeyed{"int3:axis=0",
                            "uint5:axis=-1,scale=f16",
                            "int4:block=7,mode=minmax,scale=bf16",
                            "uint4:block=3x5,tile=2x8",
                            "int6:flat=11,tile=4x3,round=away",
                            "int4:fit=mse",
                            "uint3:axis=-1,fit=mse",
                            "uint8:block=16,fit=p90",
                            "int4:fit=kl",
                            "fixed7:tile=1x5",
                            "fp6_e3m2:block=9",
                            "nf4:tile=3x3",
                            "adaptive:tol=0.05,block=13",
                            "nvfp4",
                            "bf16:tile=8x128"};

}  // namespace

TEST_CASE("Schemes have one canonical string") {
  CHECK(toString(parseScheme(" INT4:Round=Away, block=1x32,mode=sym,scale=F16 ")) ==
        "int4:block=32,scale=f16,round=away");
  CHECK(toString(parseScheme("nf4:flat=64")) == "nf4");
  CHECK(toString(parseScheme("nf4:block=64")) == "nf4:block=64");
  CHECK(toString(parseScheme("adaptive:block=32,tol=1E-3")) == "adaptive:tol=0.001");
  CHECK(toString(parseScheme("uint8:fit=P99.90,axis=-1")) == "uint8:axis=-1,fit=p99.9");
}

TEST_CASE("Keyed schemes give the same bytes on both paths, and a report that does not depend on the pieces") {
  test::Random random(6);
  for (const Shape& shape : {Shape{0, 4}, Shape{1}, Shape{37}, Shape{5, 19}, Shape{2, 7, 33}, Shape{3, 151, 163}}) {
    const std::vector<float> values = random.normal(shape.size());
    for (const char* name : kKeyed) {
      CAPTURE(name, shape.toString());
      const Quantized fast = quantize(values, shape, parseScheme(name));
      if constexpr (kernels::kHasSimd) {
        const Quantized reference =
            test::onPath(kernels::Path::scalar, [&] { return quantize(values, shape, parseScheme(name)); });
        REQUIRE(fast.packed.data == reference.packed.data);
        REQUIRE(identical(fast.packed.scales, reference.packed.scales));
      }
      const std::vector<float> back = dequantize(fast);
      REQUIRE(back.size() == values.size());
      double largest = 0;
      for (std::size_t i = 0; i < back.size(); ++i)
        largest = std::max(largest, std::abs(static_cast<double>(back[i]) - values[i]));
      CHECK(reportOf(name, shape, values, 1001).maxError == Approx(largest).epsilon(1e-6));
    }
  }
}

TEST_CASE("Every format survives the extremes of f32") {
  constexpr float kHuge = std::numeric_limits<float>::max();
  for (const Format& format : formats()) {
    for (const auto& [low, high] :
         {std::pair{0.0F, 0.0F}, {-kHuge, kHuge}, {kHuge, kHuge}, {-1e-45F, 3e-45F}, {5.0F, 6.0F}}) {
      std::vector<float> values(256, low);
      for (std::size_t i = 0; i < values.size(); i += 3) values[i] = high;
      const Scheme scheme = parseScheme(format.bits == 0 ? "adaptive:tol=0.1" : format.name);
      CAPTURE(format.name, low, high);
      try {
        const std::vector<float> back = dequantize(quantize(values, {256}, scheme));
        CHECK(std::ranges::all_of(back, [](float x) { return std::isfinite(x); }));
      } catch (const Error& error) {
        CHECK(high == kHuge);
        CHECK_THAT(error.what(), Catch::Contains("f16"));
      }
    }
  }
}

TEST_CASE("A damaged tensor is refused or decoded, never read out of bounds") {
  test::Random random(7);
  const Shape shape{6, 40};
  const std::vector<float> values = random.normal(shape.size());
  for (const char* name : kKeyed) {
    const Quantized sound = quantize(values, shape, parseScheme(name));
    CAPTURE(name);
    Quantized shorter = sound;
    shorter.packed.data.pop_back();
    CHECK_THROWS_AS(dequantize(shorter), Error);
    Quantized longer = sound;
    longer.packed.data.push_back(0);
    CHECK_THROWS_AS(dequantize(longer), Error);
    Quantized scrambled = sound;
    for (std::uint8_t& byte : scrambled.packed.data) byte = static_cast<std::uint8_t>(random.bits());
    CHECK(codesOf(scrambled).size() == values.size());
    for (std::uint8_t& width : scrambled.packed.widths) width = 32;
    if (!scrambled.packed.widths.empty()) CHECK_THROWS_AS(dequantize(scrambled), Error);
  }
}

TEST_CASE("A calibration's percentile is that of all its batches") {
  Calibration calibration("p90", std::nullopt, 0);
  for (int batch = 0; batch < 10; ++batch) {
    std::vector<float> values(100);
    for (int i = 0; i < 100; ++i) values[i] = static_cast<float>(i % 2 == 0 ? i * 10 + batch : -i * 10 - batch);
    CalibrationJob job(calibration, {100});
    job.run(values);
    calibration = job.calibration();
  }
  CHECK(calibration.ranges(parseScheme("int8"))[0].max == Approx(900).epsilon(0.005));
}
