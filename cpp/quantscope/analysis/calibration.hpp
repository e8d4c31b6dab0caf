#pragma once

#include <optional>

#include "quantscope/ranges/log_histogram.hpp"
#include "quantscope/schemes/grouped/grouping.hpp"
#include "quantscope/stream/job.hpp"
#include "quantscope/stream/slab_cutter.hpp"

namespace quantscope {

/// What a calibrator knows of each channel. Its size does not grow with the number of batches.
struct Calibration {
  enum class Method : std::uint8_t { minmax, average, movingAverage, histogram };

  struct Extent {
    double min = 0;
    double max = 0;
    double low = 0;  ///< The running mean of the batches' minimums.
    double high = 0;
  };

  Method method = Method::minmax;
  Fit fit;  ///< For Method::histogram.
  std::optional<int> axis;
  double decay = 0;
  double batches = 0;
  std::vector<Extent> extents;
  std::vector<LogHistogram> histograms;

  /// Takes minmax, average, ema, mse, kl or a percentile such as p99.9.
  Calibration(std::string_view name, std::optional<int> channelAxis, double emaDecay);

  /// The histogram of a channel, made on first use.
  LogHistogram& histogramOf(std::size_t channel);

  /// One range for each channel, chosen for that scheme.
  [[nodiscard]] std::vector<Range> ranges(const Scheme& scheme);
};

/// Adds one batch to a calibration, in one pass. After an error the histograms may hold part of the batch.
class CalibrationJob final : public Job {
 public:
  CalibrationJob(Calibration calibration, const Shape& shape);
  [[nodiscard]] bool done() const override { return done_; }
  void push(std::span<const float> values) override;
  [[nodiscard]] const Calibration& calibration() const { return calibration_; }

 private:
  void observe(const Slab& slab);
  void fold();

  Calibration calibration_;
  Shape shape_;
  Grouping grouping_;
  SlabCutter cutter_;
  std::vector<Range> ranges_;
  bool done_;
};

}  // namespace quantscope
