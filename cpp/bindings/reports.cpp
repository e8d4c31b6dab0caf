#include "reports.hpp"

#include "quantized.hpp"

namespace quantscope::js {

JsReport toJs(const Comparison& comparison) {
  Object out;
  if (const std::optional<Error>& error = comparison.error()) {
    return out.text("scheme", comparison.name())
        .text("error", error->what())
        .text("code", codeName(error->code()))
        .as<JsReport>();
  }
  const Report report = comparison.report();
  out.text("scheme", report.scheme)
      .number("bytes", report.bytes)
      .number("bitsPerValue", report.bitsPerValue)
      .number("maxError", report.maxError)
      .number("meanError", report.meanError)
      .number("rmse", report.rmse)
      .number("cosine", report.cosine)
      .set("sqnrDb", report.sqnrDb ? val(*report.sqnrDb) : val::null())
      .number("clipped", report.clipped)
      .number("padding", report.padding)
      .number("levels", report.levels)
      .set("levelsUsed", report.levelsUsed ? val(static_cast<double>(*report.levelsUsed)) : val::null());
  if (report.weightedRmse) out.number("weightedRmse", *report.weightedRmse);
  if (report.scale) out.number("scale", *report.scale);
  if (!report.fallback.empty()) out.text("fallback", report.fallback);
  return out.as<JsReport>();
}

JsStats toJs(const Stats& stats) {
  const val counts = val::global("Array").call<val>("from", viewOf(std::span(stats.histogram)));
  return Object()
      .number("count", stats.count)
      .number("min", stats.min)
      .number("max", stats.max)
      .number("mean", stats.mean)
      .number("std", stats.deviation)
      .number("kurtosis", stats.kurtosis)
      .number("zeros", stats.zeros)
      .number("nonFinite", stats.nonFinite)
      .set("histogram", Object().number("min", stats.min).number("max", stats.max).set("counts", counts).as())
      .as<JsStats>();
}

namespace {

StatsJob* newStatsJob(const Dims& shape, std::size_t bins) { return new StatsJob(toShape(shape), bins); }
JsStats statsOf(const StatsJob& job) { return toJs(job.stats()); }

Comparison* newComparison(const String& scheme, const Dims& shape, const JsOptions& options, bool fp16AsLastResort) {
  return new Comparison(scheme.as<std::string>(), toShape(shape), toOptions(options), nullptr,
                        fp16AsLastResort ? LastResort::fp16 : LastResort::refuse);
}
JsReport reportOf(const Comparison& comparison) { return toJs(comparison); }

}  // namespace

EMSCRIPTEN_BINDINGS(reports) {
  using namespace emscripten;
  register_type<JsReport>("import('../types.js').Report");
  register_type<JsStats>("import('../types.js').Stats");
  class_<StatsJob, base<Job>>("StatsJob").constructor(&newStatsJob).function("stats", &statsOf);
  class_<Comparison, base<Job>>("ComparisonJob").constructor(&newComparison).function("report", &reportOf);
}

}  // namespace quantscope::js
