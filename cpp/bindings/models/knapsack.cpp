#include "quantscope/analysis/knapsack.hpp"

#include "../js.hpp"

namespace quantscope::js {
namespace {

EMSCRIPTEN_DECLARE_VAL_TYPE(Doubles);

Ints solveKnapsack(const Ints& first, const Doubles& bytes, const Doubles& costs, double budget) {
  const auto starts = toVector<std::int32_t>(first);
  const auto sizes = toVector<double>(bytes);
  const auto errors = toVector<double>(costs);
  return Ints(toTypedArray(solve({.first = starts, .bytes = sizes, .costs = errors}, budget).options));
}

}  // namespace

EMSCRIPTEN_BINDINGS(knapsack) {
  emscripten::register_type<Doubles>("Float64Array");
  emscripten::function("solveKnapsack", &solveKnapsack);
}

}  // namespace quantscope::js
