// The lessons on cures. web/core/chart-data/cures.ts has the types.
#include "quantscope/cures/trial.hpp"

#include "../quantized.hpp"
#include "quantscope/cures/transforms.hpp"

namespace quantscope::js {
namespace {

EMSCRIPTEN_DECLARE_VAL_TYPE(JsTrial);
EMSCRIPTEN_DECLARE_VAL_TYPE(JsDamage);

JsDamage tryCures(const JsTrial& trial) {
  cures::Layer layer = cures::madeUpLayer(trial["loudness"].as<float>(), trial["likeness"].as<float>());
  cures::smooth(layer, trial["smoothing"].as<float>());
  cures::rotate(layer, trial["rotation"].as<std::size_t>());
  const val inputs = trial["inputs"];
  const cures::Damage damage =
      cures::damageOf(layer, {.weights = toScheme(trial["weights"]),
                              .inputs = inputs.isUndefined() ? std::nullopt : std::optional(toScheme(inputs)),
                              .priority = trial["priority"].as<float>(),
                              .feedback = trial["feedback"].as<bool>()});
  return Object()
      .number("weights", damage.weights)
      .number("outputs", damage.outputs)
      .number("fromWeights", damage.fromWeights)
      .number("fromInputs", damage.fromInputs)
      .set("byColumn", toTypedArray(damage.byColumn))
      .set("growth", toTypedArray(damage.growth))
      .set("inputPeaks", toTypedArray(cures::columnPeaks(layer.inputs)))
      .set("weightPeaks", toTypedArray(cures::columnPeaks(layer.weights)))
      .set("values", toTypedArray(layer.weights.all()))
      .as<JsDamage>();
}

}  // namespace

EMSCRIPTEN_BINDINGS(trial) {
  emscripten::register_type<JsTrial>("import('../chart-data/cures.js').LayerTrial");
  emscripten::register_type<JsDamage>("import('../chart-data/cures.js').Damage");
  emscripten::function("tryCures", &tryCures);
}

}  // namespace quantscope::js
