// A calibrator's state lives in JavaScript, so each call carries it in and out.
#include "quantscope/analysis/calibration.hpp"

#include "../quantized.hpp"

namespace quantscope::js {
namespace {

EMSCRIPTEN_DECLARE_VAL_TYPE(JsCalibration);
EMSCRIPTEN_DECLARE_VAL_TYPE(JsObserved);

constexpr Index kKeys = 65536;

Calibration toCalibration(const val& state) {
  const val axis = state["axis"];
  Calibration calibration(state["method"].as<std::string>(),
                          axis.isNull() ? std::nullopt : std::optional(axis.as<int>()), state["decay"].as<double>());
  calibration.batches = state["batches"].as<double>();
  const auto extents = toVector<double>(state["extents"]);
  for (std::size_t i = 0; i + 3 < extents.size(); i += 4)
    calibration.extents.push_back({extents[i], extents[i + 1], extents[i + 2], extents[i + 3]});
  const val lists = state["bins"];
  for (std::size_t list = 0; list < lengthOf(lists); ++list) {
    const auto bins = toVector<double>(lists[list]);
    for (std::size_t i = 0; i + 1 < bins.size(); i += 2) {
      const auto key = static_cast<Index>(bins[i]);
      calibration.histogramOf(key / kKeys).add(key % kKeys, bins[i + 1]);
    }
  }
  return calibration;
}

JsObserved observed(const Calibration& calibration) {
  std::vector<double> extents;
  for (const auto& [min, max, low, high] : calibration.extents) {
    for (const double bound : {min, max, low, high}) extents.push_back(bound);
  }
  std::vector<double> bins;
  for (std::size_t channel = 0; channel < calibration.histograms.size(); ++channel) {
    for (const LogHistogram::Bin& bin : calibration.histograms[channel].bins()) {
      bins.push_back(static_cast<double>(channel * kKeys + bin.key));
      bins.push_back(bin.count);
    }
  }
  return Object()
      .number("batches", calibration.batches)
      .set("extents", toTypedArray(extents))
      .set("bins", toTypedArray(bins))
      .as<JsObserved>();
}

CalibrationJob* newJob(const JsCalibration& state, const Dims& shape) {
  return new CalibrationJob(toCalibration(state), toShape(shape));
}
JsObserved resultOf(const CalibrationJob& job) { return observed(job.calibration()); }
JsObserved mergeCalibration(const JsCalibration& state) { return observed(toCalibration(state)); }

/// Every channel's minimum, then every channel's maximum.
Floats calibratedRanges(const JsCalibration& state, const String& scheme) {
  const std::vector<Range> ranges = toCalibration(state).ranges(toScheme(scheme));
  std::vector<float> bounds(2 * ranges.size());
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    bounds[i] = ranges[i].min;
    bounds[ranges.size() + i] = ranges[i].max;
  }
  return Floats(toTypedArray(bounds));
}

}  // namespace

EMSCRIPTEN_BINDINGS(calibration) {
  using namespace emscripten;
  register_type<JsCalibration>("import('../calibration/state.js').Calibration");
  register_type<JsObserved>("{ batches: number; extents: Float64Array; bins: Float64Array }");
  class_<CalibrationJob, base<Job>>("CalibrationJob").constructor(&newJob).function("result", &resultOf);
  function("mergeCalibration", &mergeCalibration);
  function("calibratedRanges", &calibratedRanges);
}

}  // namespace quantscope::js
