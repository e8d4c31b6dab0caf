#include "quantscope/analysis/outliers.hpp"

#include "../js.hpp"

namespace quantscope::js {
namespace {

EMSCRIPTEN_DECLARE_VAL_TYPE(Found);

OutlierSearch* create(const Dims& dims) { return new OutlierSearch(toShape(dims)); }

Found found(const OutlierSearch& search, bool rows) {
  const Outliers outliers = rows ? search.rows() : search.columns();
  return Object()
      .number("count", static_cast<double>(outliers.count))
      .number("ratio", outliers.ratio)
      .set("largest", toTypedArray(outliers.largest))
      .as<Found>();
}

}  // namespace

EMSCRIPTEN_BINDINGS(outliers) {
  emscripten::register_type<Found>("{ count: number; ratio: number; largest: Int32Array }");
  emscripten::class_<OutlierSearch, emscripten::base<Job>>("OutlierJob")
      .constructor(&create, emscripten::allow_raw_pointers())
      .function("found", &found);
}

}  // namespace quantscope::js
