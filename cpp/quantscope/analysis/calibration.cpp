#include "quantscope/analysis/calibration.hpp"

#include "quantscope/schemes/encoder.hpp"
#include "quantscope/schemes/formats.hpp"
#include "quantscope/schemes/grouped/element.hpp"
#include "quantscope/schemes/grouped/range_finder.hpp"

namespace quantscope {
namespace {

Grouping channelsOf(std::optional<int> axis, const Shape& shape) {
  Scheme scheme;
  scheme.axis = axisForVector(axis, shape);
  return {scheme, shape};
}

}  // namespace

Calibration::Calibration(std::string_view name, std::optional<int> channelAxis, double emaDecay)
    : axis(channelAxis), decay(emaDecay) {
  if (name == "average") {
    method = Method::average;
  } else if (name == "ema") {
    method = Method::movingAverage;
  } else if (const std::optional<Fit> parsed = parseFit(name); parsed && name != "peak") {
    method = Method::histogram;
    fit = *parsed;
  } else if (name != "minmax") {
    fail(ErrorCode::invalidArgument, {"Unknown calibration method \"", name,
                                      "\"; use minmax, average, ema, mse, kl, or a percentile such as p99.9"});
  }
}

LogHistogram& Calibration::histogramOf(std::size_t channel) {
  // Channels get coarser bins, since there may be thousands of them.
  while (histograms.size() <= channel) histograms.emplace_back(axis ? 5 : 7);
  return histograms[channel];
}

std::vector<Range> Calibration::ranges(const Scheme& scheme) {
  const Format& format = *scheme.format;
  const std::unique_ptr<Element> element = format.element != nullptr ? format.element(scheme) : nullptr;
  const auto refuseIf = [&](bool wrong, const char* why) {
    if (wrong) fail(ErrorCode::invalidArgument, {"The calibrator cannot give a range for ", toString(scheme), why});
  };
  refuseIf(extents.empty(), ": it has observed no values");
  refuseIf(!element || !element->takesFixedParameters(), ", which takes no fixed range");
  refuseIf(axis && !scheme.axis, ": it has a range for each channel, so the scheme needs the key axis");
  refuseIf(axis && scheme.axis != axis && (*axis < 0) == (*scheme.axis < 0), ": it observed another axis");
  refuseIf(fit.method == Fit::Method::kl && format.family != "integer", ": kl assumes evenly spaced levels");

  std::vector<Range> chosen;
  for (const auto& [min, max, low, high] : extents) {
    const bool averages = method == Method::average || method == Method::movingAverage;
    const Range range{static_cast<float>(averages ? low : min), static_cast<float>(averages ? high : max)};
    chosen.push_back(method == Method::histogram ? fitHistogram(histogramOf(chosen.size()), range, fit, *element)
                                                 : range);
  }
  return chosen;
}

CalibrationJob::CalibrationJob(Calibration calibration, const Shape& shape)
    : calibration_(std::move(calibration)),
      shape_(shape),
      grouping_(channelsOf(calibration_.axis, shape)),
      cutter_(shape.size(), kSlabValues),
      done_(shape.size() == 0) {
  if (done_) return;
  if (!calibration_.extents.empty() && calibration_.extents.size() != grouping_.groups()) {
    fail(ErrorCode::invalidShape, {"A batch of shape ", shape.toString(), " has ", grouping_.groups(),
                                   " channels along the axis, but earlier batches had ", calibration_.extents.size()});
  }
  ranges_.resize(toSize(grouping_.groups()));
}

void CalibrationJob::push(std::span<const float> values) {
  cutter_.push(values, [this](const Slab& slab) { observe(slab); });
}

void CalibrationJob::observe(const Slab& slab) {
  widenRanges(grouping_, {slab.first, slab.values, checkFinite(shape_, slab)}, 0, ranges_);
  if (calibration_.method == Calibration::Method::histogram) {
    grouping_.forEachRun(slab.first, slab.values.size(), [&](std::size_t offset, std::size_t length, Index channel) {
      calibration_.histogramOf(channel).add(slab.values.subspan(offset, length));
    });
  }
  if (cutter_.isLast(slab)) fold();
}

void CalibrationJob::fold() {
  const bool first = ++calibration_.batches == 1;
  const double weight =
      calibration_.method == Calibration::Method::movingAverage ? 1 - calibration_.decay : 1 / calibration_.batches;
  calibration_.extents.resize(ranges_.size());
  for (std::size_t channel = 0; channel < ranges_.size(); ++channel) {
    Calibration::Extent& extent = calibration_.extents[channel];
    const double min = ranges_[channel].min + 0.0F;
    const double max = ranges_[channel].max + 0.0F;
    if (first) extent = {min, max, min, max};
    extent.min = std::min(extent.min, min);
    extent.max = std::max(extent.max, max);
    // Rounding must not take the means out of order.
    extent.low = std::clamp(extent.low + (min - extent.low) * weight, extent.min, extent.max);
    extent.high = std::clamp(extent.high + (max - extent.high) * weight, extent.low, extent.max);
  }
  done_ = true;
}

}  // namespace quantscope
