#include "quantscope/analysis/pair_sums.hpp"

#include <limits>
#include <vector>

#include "support.hpp"

using quantscope::PairSums;
using quantscope::sumPair;

namespace {

PairSums sumsOf(std::vector<float> original, std::vector<float> other) { return sumPair(original, other); }

}  // namespace

TEST_CASE("a pair's sums", "[pair_sums]") {
  const PairSums sums = sumsOf({1, 2, 3, -4, 5}, {1, 0, 4, -4, 5});
  CHECK(sums.largest == 2);
  CHECK(sums.squared == 5);
  CHECK(sums.original == 55);
  CHECK(sums.other == 58);
  CHECK(sums.product == 54);
  CHECK(sums.nonFinite == 0);
}

TEST_CASE("a pair's NaNs and infinities are counted, and left out of its sums", "[pair_sums]") {
  constexpr float kInf = std::numeric_limits<float>::infinity();
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  const PairSums sums = sumsOf({kInf, kNan, kInf, 7, kNan, 3}, {kInf, kNan, -kInf, kNan, 7, 1});
  CHECK(sums.nonFinite == 5);
  CHECK(sums.nonFiniteChanged == 3);
  CHECK(sums.largest == 2);
  CHECK(sums.original == 9);
  CHECK(sums.product == 3);
}

TEST_CASE("a pair's product keeps its digits when one run is far the longer", "[pair_sums]") {
  CHECK(sumsOf({0x1p100F, 0}, {0x1p-100F, 1}).product == 1);
}
