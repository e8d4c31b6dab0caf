#include "quantscope/analysis/difference.hpp"

#include <cmath>

#include "support.hpp"

using quantscope::differenceOf;

TEST_CASE("a difference covers every value, and keeps the worst column of each run", "[difference]") {
  const std::vector<float> reference = {10, 0, 0, 0, 0, 0, 0, 0, 0, 30};
  const std::vector<float> other = {10, 1, 0, 0, 2, 0, -1, 0, 0, 28};
  const auto found = differenceOf(reference, other, 5, 3);
  CHECK(found.maxError == 2);
  CHECK(found.rmse == 1);
  CHECK(std::abs(found.sqnrDb.value_or(0) - 20) < 1e-12);
  CHECK(found.columnStep == 2);
  CHECK(found.byColumn == std::vector<float>{1, 0, 2});
}

TEST_CASE("equal matrices have no SQNR, and a reference of zeros a finite one", "[difference]") {
  const std::vector<float> zeros = {0, 0};
  const std::vector<float> ones = {1, 1};
  CHECK_FALSE(differenceOf(ones, ones, 2, 128).sqnrDb.has_value());
  CHECK(std::isfinite(differenceOf(zeros, ones, 1, 128).sqnrDb.value_or(NAN)));
}
