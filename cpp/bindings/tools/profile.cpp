// Chart data and made-up tensors, for the views.
#include "quantscope/analysis/profile.hpp"

#include "../quantized.hpp"
#include "../reports.hpp"
#include "quantscope/analysis/generator.hpp"

namespace quantscope::js {
namespace {

EMSCRIPTEN_DECLARE_VAL_TYPE(JsProfile);

/// More levels than this would be drawn as one solid bar, so only their ends are given.
constexpr std::size_t kMostLevels = 256;

void setFloats(Object& object, const char* key, std::span<const float> values) {
  object.set(key, toTypedArray(values));
}

val toJs(const Inspection& block) {
  const std::span<const float> levels = block.grid.levels;
  Object out;
  out.number("position", block.position)
      .number("first", block.first)
      .number("bits", block.grid.bits)
      .number("scale", block.grid.scale)
      .number("offset", block.grid.offset)
      .number("zeroPoint", block.grid.zeroPoint)
      .set("codes", toTypedArray(block.codes));
  if (!levels.empty()) out.number("lowest", levels.front()).number("highest", levels.back());
  setFloats(out, "levels", levels.first(levels.size() <= kMostLevels ? levels.size() : 0));
  setFloats(out, "values", block.values);
  setFloats(out, "scales", block.scales);
  setFloats(out, "scaled", block.scaled);
  setFloats(out, "decoded", block.decoded);
  setFloats(out, "errors", block.errors);
  return out.as();
}

val toJs(const HeatMap& heat) {
  Object out;
  out.number("rows", heat.rows)
      .number("columns", heat.columns)
      .number("rowStep", heat.rowStep)
      .number("columnStep", heat.columnStep);
  setFloats(out, "errors", heat.errors);
  setFloats(out, "magnitudes", heat.magnitudes);
  setFloats(out, "widths", heat.widths);
  out.set("errorsAt", toTypedArray(heat.errorsAt)).set("magnitudesAt", toTypedArray(heat.magnitudesAt));
  return out.as();
}

class ProfileJob final : public Job {
 public:
  /// A negative `focus` asks for the largest error.
  ProfileJob(const String& scheme, const Dims& shape, const JsOptions& options, float min, float max, double focus)
      : profile_(toShape(shape), {min, max}, focus < 0 ? std::nullopt : std::optional(static_cast<Index>(focus))),
        comparison_(scheme.as<std::string>(), toShape(shape), toOptions(options), &profile_) {}

  [[nodiscard]] bool done() const override { return comparison_.done(); }
  void push(std::span<const float> values) override { comparison_.push(values); }

  [[nodiscard]] JsProfile result() const {
    Object out;
    out.set("report", js::toJs(comparison_));
    if (comparison_.error()) return out.as<JsProfile>();
    out.number("modelBits", bitsAtModelSize(comparison_.report())).set("heat", toJs(profile_.heatMap()));
    setFloats(out, "sorted", profile_.sortedErrors());
    setFloats(out, "byValue", profile_.errorsByValue());
    if (!profile_.inspection().values.empty()) out.set("inspection", toJs(profile_.inspection()));
    return out.as<JsProfile>();
  }

 private:
  Profile profile_;
  Comparison comparison_;
};

Floats lesson(double outlier) { return Floats(toTypedArray(lessonValues(outlier))); }

Floats draw(int distribution, std::size_t count, std::uint32_t seed) {
  return Floats(toTypedArray(drawValues(static_cast<Distribution>(distribution), count, seed)));
}

Floats disturbed(const Floats& base, std::size_t columns, int kind, std::size_t count, float size, std::uint32_t seed,
                 float shift) {
  std::vector<float> values = toVector<float>(base);
  disturb(values, columns, {static_cast<Outliers::Kind>(kind), count, size, seed}, shift);
  return Floats(toTypedArray(values));
}

}  // namespace

EMSCRIPTEN_BINDINGS(profile) {
  using namespace emscripten;
  register_type<JsProfile>("import('../chart-data/profile.js').Profile | { report: import('../types.js').Unfit }");
  class_<ProfileJob, base<Job>>("ProfileJob")
      .constructor<const String&, const Dims&, const JsOptions&, float, float, double>()
      .function("result", &ProfileJob::result);
  function("lessonValues", &lesson);
  function("drawValues", &draw);
  function("disturb", &disturbed);
}

}  // namespace quantscope::js
