#include "quantscope/analysis/pair_sums.hpp"

#include "../js.hpp"

namespace quantscope::js {
namespace {

EMSCRIPTEN_DECLARE_VAL_TYPE(Sums);

Sums sumArrays(const Floats& original, const Floats& other) {
  const Scratch<float> first(original);
  const Scratch<float> second(first.items.size());
  copyIn(other, 0, second.items);
  const PairSums sums = sumPair(first.items, second.items);
  if (sums.nonFinite > 0) {
    copyOut(first.items, original, 0);
    copyOut(second.items, other, 0);
  }
  return Object()
      .number("largest", sums.largest)
      .number("squared", sums.squared)
      .number("original", sums.original)
      .number("other", sums.other)
      .number("product", sums.product)
      .number("nonFinite", static_cast<double>(sums.nonFinite))
      .number("nonFiniteChanged", static_cast<double>(sums.nonFiniteChanged))
      .as<Sums>();
}

}  // namespace

EMSCRIPTEN_BINDINGS(pair_sums) {
  emscripten::register_type<Sums>(
      "Record<'largest' | 'squared' | 'original' | 'other' | 'product' | 'nonFinite' | 'nonFiniteChanged', number>");
  emscripten::function("sumPair", &sumArrays);
}

}  // namespace quantscope::js
