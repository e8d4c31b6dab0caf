#include "quantscope/analysis/outliers.hpp"

#include <algorithm>
#include <limits>

#include "quantscope/kernels/reduce/channel_peaks.hpp"
#include "support.hpp"

using namespace quantscope;

namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
using Channels = std::vector<std::int32_t>;

OutlierSearch search(const std::vector<float>& values, const Shape& shape, std::size_t piece = 1 << 20) {
  OutlierSearch job(shape);
  for (std::size_t i = 0; i < values.size() && !job.done(); i += piece) {
    job.push(std::span(values).subspan(i, std::min(piece, values.size() - i)));
  }
  REQUIRE(job.done());
  return job;
}

}  // namespace

TEST_CASE("the channel peak kernel matches its reference at every length", "[outliers]") {
  test::Random random(1);
  for (std::size_t length = 0; length < 20; ++length) {
    for (const float special : {-9.0F, kNan, -kNan, kInfinity, -kInfinity, -0.0F, 1e-44F}) {
      std::vector<float> values = random.normal(length);
      if (length > 0) values[random.bits() % length] = special;
      std::vector<float> expected(length + 1, 0.5F);
      std::vector<float> actual = expected;
      const float peak = kernels::ChannelPeaks::scalar.raise(values, expected.data());
      CHECK(kernels::active<kernels::ChannelPeaks>().raise(values, actual.data()) == peak);
      CHECK(test::identical(actual, expected));
      CHECK(std::isfinite(peak));
    }
  }
}

TEST_CASE("normal values have no outlier channels", "[outliers]") {
  const OutlierSearch job = search(test::Random(2).normal(8000), {8, 1000});
  CHECK(job.rows().count == 0);
  CHECK(job.columns().count == 0);
}

TEST_CASE("the largest outlier columns are listed in order, wherever the pieces are cut", "[outliers]") {
  std::vector<float> values(Shape({2, 5, 41}).size(), 1);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t column = i % 41;
    if (column >= 7 && column <= 18) values[i] = -static_cast<float>(column);
  }
  for (const std::size_t piece : {1, 7, 41, 100, 410}) {
    const OutlierSearch job = search(values, {2, 5, 41}, piece);
    CHECK(job.columns().count == 11);
    CHECK(job.columns().ratio == 18);
    CHECK(job.columns().largest == Channels{18, 17, 16, 15, 14, 13, 12, 11});
    CHECK(job.rows().count == 0);
  }
}

TEST_CASE("rows of zeros and non-finite values do not make or hide an outlier", "[outliers]") {
  std::vector<float> values(160, 0);
  std::fill(values.begin() + 120, values.end(), 2.0F);
  values[121] = kInfinity;
  values[130] = kNan;
  CHECK(search(values, {20, 8}).rows().count == 0);
  values[159] = 40;
  const Outliers rows = search(values, {20, 8}).rows();
  CHECK(rows.largest == Channels{19});
  CHECK(rows.ratio == 20);
  CHECK(search(std::vector<float>(64, 0), {8, 8}).columns().count == 0);
}

TEST_CASE("vectors, thin matrices and vast ones are not searched", "[outliers]") {
  for (const Shape& shape : {Shape{100}, Shape{7, 100}, Shape{100, 0}, Shape{Index{1} << 23, 8}}) {
    const OutlierSearch job(shape);
    CHECK(job.done());
    CHECK(job.columns().count == 0);
  }
}
