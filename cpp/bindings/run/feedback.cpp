// Rounding with error feedback. web/run/ has checked the sizes.
#include "quantscope/rounding/feedback.hpp"

#include "../quantized.hpp"

namespace quantscope::js {
namespace {

using rounding::Feedback;

EMSCRIPTEN_DECLARE_VAL_TYPE(FloatsList);
EMSCRIPTEN_DECLARE_VAL_TYPE(Strings);

Feedback* start(std::size_t channels, const Floats& weights, bool isThin, const Strings& notations) {
  std::vector<Scheme> schemes(lengthOf(notations));
  for (std::size_t i = 0; i < schemes.size(); ++i) schemes[i] = toScheme(String(notations[i]));
  return new Feedback(channels, toVector<float>(weights), isThin, schemes);
}

Job& inputsOf(Feedback& feedback) { return feedback.inputs; }
std::size_t stripsOf(const Feedback& feedback) { return feedback.factor.strips(); }

std::span<float> stripAt(const Feedback& feedback, std::size_t index) {
  const View strip = feedback.factor.strip(index);
  return {strip.first, strip.rows * strip.columns};
}

Floats measure(Feedback& feedback, std::size_t strip) {
  feedback.measure(strip);
  return Floats(toTypedArray(stripAt(feedback, strip)));
}

void fill(Feedback& feedback, std::size_t strip, const Floats& values) { copyIn(values, 0, stripAt(feedback, strip)); }

Floats importanceOf(const Feedback& feedback) { return Floats(toTypedArray(feedback.importance())); }

/// Each array of `gapParts` has a row for each row of weights, with the gaps at some of the tokens, or all are empty.
/// The result is views, to be copied at once.
JsPacked encode(Feedback& feedback, const String& scheme, const Floats& values, const FloatsList& gapParts,
                const Floats& moments) {
  const std::size_t columns = feedback.inputs.order().size();
  Matrix weights;
  weights.resize(lengthOf(values) / columns, columns);
  copyIn(values, 0, weights.all());
  Matrix gaps;
  gaps.resize(lengthOf(gapParts) > 0 && lengthOf(gapParts[0]) > 0 ? weights.rows() : 0, feedback.inputs.tokens());
  for (std::size_t part = 0, first = 0; gaps.rows() > 0 && part < lengthOf(gapParts); ++part) {
    const val array = gapParts[part];
    const std::size_t tokens = lengthOf(array) / gaps.rows();
    for (std::size_t row = 0; row < gaps.rows(); ++row) copyIn(array, row * tokens, gaps[row].subspan(first, tokens));
    first += tokens;
  }
  static Packed piece;
  piece = feedback.encode(toScheme(scheme), weights, gaps, toVector<float>(moments));
  return viewsOf(piece);
}

double savingAcrossRows(const Floats& moments, std::size_t tokens) {
  return rounding::Outputs(toVector<float>(moments), tokens).saving();
}

bool encodesRowsApart(const String& scheme, std::size_t columns) {
  return rounding::encodesRowsApart(toScheme(scheme), columns);
}

}  // namespace

EMSCRIPTEN_BINDINGS(feedback) {
  emscripten::register_type<FloatsList>("readonly Float32Array[]");
  emscripten::register_type<Strings>("readonly string[]");
  emscripten::class_<Feedback>("Feedback")
      .constructor(&start, emscripten::allow_raw_pointers())
      .function("inputs", &inputsOf, emscripten::return_value_policy::reference())
      .function("strips", &stripsOf)
      .function("measure", &measure)
      .function("fill", &fill)
      .function("factorise", &Feedback::factorise)
      .function("importance", &importanceOf)
      .function("encode", &encode);
  emscripten::constant("BLOCK_ROWS", rounding::Outputs::kBlockRows);
  emscripten::function("savingAcrossRows", &savingAcrossRows);
  emscripten::function("encodesRowsApart", &encodesRowsApart);
}

}  // namespace quantscope::js
