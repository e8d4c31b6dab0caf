#pragma once

#include "js.hpp"
#include "quantscope/analysis/comparison.hpp"
#include "quantscope/analysis/stats.hpp"

namespace quantscope::js {

EMSCRIPTEN_DECLARE_VAL_TYPE(JsReport);
EMSCRIPTEN_DECLARE_VAL_TYPE(JsStats);

JsReport toJs(const Comparison& comparison);
JsStats toJs(const Stats& stats);

}  // namespace quantscope::js
