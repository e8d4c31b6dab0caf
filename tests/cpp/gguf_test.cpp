#include <algorithm>
#include <array>
#include <limits>
#include <string_view>

#include "quantscope/schemes/formats.hpp"
#include "quantscope/schemes/gguf/gguf_codec.hpp"
#include "quantscope/schemes/gguf/layout.hpp"
#include "support.hpp"

using namespace quantscope;
using Floats = std::vector<float>;

namespace {

constexpr std::array kNames = {"q8_0", "q5_0", "q5_1", "q4_0", "q4_1",   "q6_k",
                               "q5_k", "q4_k", "q3_k", "q2_k", "iq4_nl", "iq4_xs"};

/// One slab, taken through a codec.
struct Trip {
  Trip(const char* name, bool thorough, const Shape& shape, const Floats& importance = {})
      : values(shape.size()), codes(shape.size()) {
    Scheme scheme;
    scheme.format = findFormat(name);
    if (thorough) scheme.fit.method = Fit::Method::mse;
    Options options;
    options.importance = importance;
    codec = makeGgufCodec(scheme, shape, options);
  }

  void decode() {
    MemoryReader reader(packed);
    codec->decode(0, reader, values, codes);
  }

  /// The squared error, relative to the values' own squares.
  double run(const Floats& x) {
    packed.clear();
    codec->encode({0, x}, packed);
    decode();
    double error = 0;
    double total = 1e-300;
    for (std::size_t i = 0; i < x.size(); ++i) {
      error += std::pow(static_cast<double>(x[i]) - values[i], 2);
      total += std::pow(static_cast<double>(x[i]), 2);
    }
    return error / total;
  }

  std::unique_ptr<Codec> codec;
  Packed packed;
  Floats values;
  std::vector<std::int32_t> codes;
};

template <class Check>
void forEachScheme(Check check) {
  for (const char* name : kNames) {
    for (const bool thorough : {false, true}) {
      CAPTURE(name, thorough);
      check(name, thorough);
    }
  }
}

Floats shifted(Floats values, float by) {
  for (float& value : values) value += by;
  return values;
}

/// Blocks of 256 that strain a search: zeros, constants, one sign, one spike, and sizes from subnormal to large.
Floats strainedValues() {
  test::Random random(1);
  Floats all;
  const auto add = [&](const Floats& block) { all.insert(all.end(), block.begin(), block.end()); };
  for (const float constant : {0.0F, 0.3F, -7.0F}) add(Floats(256, constant));
  for (const float shift : {-9.0F, 9.0F}) add(shifted(random.normal(256), shift));
  for (const double sigma : {1e-43, 1e-30, 1e-18, 1e-7, 1.0, 1e4}) add(random.normal(256, sigma));
  add(Floats(256));
  all.back() = 5;
  return all;
}

Floats wildImportance(std::size_t columns) {
  constexpr std::array kWeights = {0.0F, 1e-44F, 1e-20F, 1.0F, 1.0F, 1e20F, std::numeric_limits<float>::max()};
  test::Random random(2);
  Floats importance(columns);
  for (float& weight : importance) weight = kWeights[random.between(0, kWeights.size() - 1)];
  return importance;
}

}  // namespace

TEST_CASE("GGUF: both paths give the same bytes, values and counts", "[gguf]") {
  if (!kernels::kHasSimd) return;
  const Floats strained = strainedValues();
  forEachScheme([&](const char* name, bool thorough) {
    const std::size_t block = findFormat(name)->blocks->blockValues();
    std::vector<Floats> inputs{strained};
    for (std::size_t count = 0; count <= 512; count += block) inputs.push_back(test::Random(count).normal(count));
    for (const Floats& x : inputs) {
      for (const Floats& importance : {Floats{}, wildImportance(block)}) {
        Trip scalar(name, thorough, Shape{x.size() / block, block}, importance);
        Trip simd(name, thorough, Shape{x.size() / block, block}, importance);
        const auto clippedOn = [&](kernels::Path path, Trip& trip) {
          return test::onPath(path, [&] {
            trip.run(x);
            return trip.codec->countClipped({0, x});
          });
        };
        CHECK(clippedOn(kernels::Path::scalar, scalar) == clippedOn(kernels::Path::simd, simd));
        CHECK(test::identical(scalar.packed.data, simd.packed.data));
        CHECK(test::identical(scalar.values, simd.values));
        CHECK(test::identical(scalar.codes, simd.codes));
      }
    }
  });
}

TEST_CASE("GGUF: strained values stay finite and near, whatever the importance", "[gguf]") {
  const Floats strained = strainedValues();
  forEachScheme([&](const char* name, bool thorough) {
    for (auto block = strained.begin(); block != strained.end(); block += 256) {
      const Floats x(block, block + 256);
      CAPTURE(x.back());
      // Values far below the smallest f16 can only become zero.
      const double limit = std::abs(x.back()) < 1e-5F && x.back() != 0 ? 1 : 0.12;
      // Where only d underflows, llama.cpp's bytes for q4_1 and q5_1 decode to the minimum throughout.
      const bool toMinimum = limit == 1 && !thorough && std::string_view(name).ends_with("_1");
      CHECK(Trip(name, thorough, Shape{256}).run(x) <= (toMinimum ? 10 : limit));
      CHECK(Trip(name, thorough, Shape{256}, Floats(256, 0)).run(x) <= limit);
      CHECK(Trip(name, thorough, Shape{256}, wildImportance(256)).run(x) < 10);
    }
  });
}

TEST_CASE("GGUF: a constant is kept to the precision of f16", "[gguf]") {
  forEachScheme([&](const char* name, bool thorough) {
    for (const float constant : {0.3F, -7.0F})
      CHECK(Trip(name, thorough, Shape{256}).run(Floats(256, constant)) < 1e-6);
  });
}

TEST_CASE("GGUF: importance follows its column across rows and batches", "[gguf]") {
  forEachScheme([&](const char* name, bool thorough) {
    const std::size_t columns = 3 * findFormat(name)->blocks->blockValues();
    Floats importance = test::Random(3).normal(columns);
    for (float& weight : importance) weight *= weight;
    const Floats x = test::Random(4).normal(4 * columns);
    Trip whole(name, thorough, Shape{4, columns}, importance);
    whole.run(x);
    Trip lastRow(name, thorough, Shape{columns}, importance);
    lastRow.run(Floats(x.begin() + 3 * columns, x.end()));
    CHECK(std::equal(lastRow.values.rbegin(), lastRow.values.rend(), whole.values.rbegin()));
  });
}

TEST_CASE("GGUF: values are either encoded well or refused, on both sides of the limit of f16", "[gguf]") {
  forEachScheme([&](const char* name, bool thorough) {
    int refused = 0;
    for (int power = 13; power <= 31; ++power) {
      for (const float shift : {0.0F, 9.0F}) {
        const float size = std::ldexp(1.0F, power < 31 ? power : 124);
        try {
          const double error =
              Trip(name, thorough, Shape{256}).run(shifted(test::Random(5).normal(256, size), shift * size));
          CHECK(error < 0.12);
        } catch (const std::exception& error) {
          CHECK_THAT(error.what(), Catch::Contains("too large for f16"));
          CHECK((power > 13 || shift > 0));
          refused += power == 31 ? 1 : 0;
        }
      }
    }
    CHECK(refused == 2);
  });
}

TEST_CASE("GGUF: a value's grid holds it, and a search picks the nearest level", "[gguf]") {
  const Floats x = test::Random(6).normal(512);
  for (const char* name : kNames) {
    CAPTURE(name);
    const gguf::Layout& layout = *findFormat(name)->blocks;
    Trip trip(name, true, Shape{2, 256});
    trip.run(x);
    CHECK(trip.packed.data.size() == trip.codec->sizes().data);
    for (std::size_t i = 0; i < x.size(); i += 7) {
      const Grid grid = trip.codec->gridAt(i);
      const int element = layout.codebook ? gguf::kIq4Levels.at(trip.codes[i]) : trip.codes[i];
      CHECK(grid.offset + grid.scale * (element - grid.zeroPoint) == trip.values[i]);
      CHECK(grid.group == i / layout.groupValues);
      CHECK(grid.levels.size() == trip.codec->levels());
      CHECK(std::ranges::is_sorted(grid.levels));
      CHECK(std::ranges::min(grid.levels, {}, [&](float level) { return std::abs(level - x[i]); }) == trip.values[i]);
    }
  }
}

TEST_CASE("GGUF: a value is clipped when it is over half a step past the last level", "[gguf]") {
  Floats x(32);
  x[0] = -8;  // The levels are −8 to 7.
  x[1] = 7.4F;
  x[2] = 7.6F;
  Trip trip("q4_0", false, Shape{32});
  trip.run(x);
  CHECK(trip.codec->countClipped({0, x}) == 1);
  CHECK(trip.codec->levels() == 16);
}

TEST_CASE("GGUF: any bytes decode, unless an f16 field is not finite", "[gguf]") {
  test::Random random(7);
  for (const char* name : kNames) {
    const gguf::Layout& layout = *findFormat(name)->blocks;
    Trip trip(name, false, Shape{layout.blockValues()});
    for (int round = 0; round < 100; ++round) {
      std::vector<std::uint8_t>& bytes = trip.packed.data;
      bytes.resize(layout.blockBytes);
      for (std::uint8_t& byte : bytes) byte = round == 0 ? 0xFF : random.between(0, 255);
      if (bytes[layout.dAt + 1] % 128 >= 0x7C || (layout.hasOffsets() && bytes[layout.mAt + 1] % 128 >= 0x7C)) {
        CHECK_THROWS_WITH(trip.decode(), Catch::Contains("index 0") && Catch::Contains("not finite"));
      } else {
        trip.decode();
        CHECK(std::ranges::all_of(trip.values, [](float value) { return std::isfinite(value); }));
      }
    }
  }
}
