#pragma once

#include "quantscope/kernels/reduce/reduce.hpp"
#include "quantscope/stream/job.hpp"
#include "quantscope/stream/slab_cutter.hpp"

namespace quantscope {

/// Every figure but `count` and `nonFinite` covers the finite values only, and is 0 if there are none.
struct Stats {
  Index count = 0;
  Index zeros = 0;
  Index nonFinite = 0;
  float min = 0;
  float max = 0;
  double mean = 0;
  double deviation = 0;           ///< Of the population.
  double kurtosis = 0;            ///< Excess: 0 for a normal distribution, and for constant data.
  std::vector<double> histogram;  ///< Equal bins from min to max.
};

/// Takes two passes: the range and the mean, then the moments about that mean and the histogram.
class StatsJob final : public Job {
 public:
  static constexpr std::size_t kDefaultBins = 64;

  explicit StatsJob(const Shape& shape, std::size_t bins = kDefaultBins);
  [[nodiscard]] bool done() const override { return passesLeft_ == 0; }
  void push(std::span<const float> values) override;
  [[nodiscard]] const Stats& stats() const { return stats_; }

 private:
  std::span<const float> finiteOf(std::span<const float> values);
  void firstPass(const Slab& slab);
  void secondPass(const Slab& slab);

  SlabCutter cutter_;
  int passesLeft_;
  Stats stats_;
  Range range_;
  double sum_ = 0;
  kernels::Moments moments_;
  std::vector<float> finite_;
  std::vector<std::uint32_t> counts_;
};

}  // namespace quantscope
