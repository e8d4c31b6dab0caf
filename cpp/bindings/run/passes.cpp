// The passes over a model. web/run/ has checked the models and the tokens.
#include "../js.hpp"
#include "quantscope/network/passes/comparison.hpp"
#include "quantscope/network/passes/recording.hpp"
#include "quantscope/network/passes/streams.hpp"

namespace quantscope::js {
namespace {

using namespace network;

EMSCRIPTEN_DECLARE_VAL_TYPE(Wanted);
EMSCRIPTEN_DECLARE_VAL_TYPE(Measured);
EMSCRIPTEN_DECLARE_VAL_TYPE(Recorded);
EMSCRIPTEN_DECLARE_VAL_TYPE(MaybeCount);

Model toModel(const val& from) {
  const auto number = [&](const char* key) { return from[key].as<double>(); };
  const auto count = [&](const char* key) { return static_cast<std::size_t>(number(key)); };
  const auto flag = [&](const char* key) { return from[key].as<bool>(); };
  Model model = {
      .label = from["label"].as<std::string>(),
      .shapes = {},
      .layers = count("layers"),
      .heads = {count("queryHeads"), count("keyHeads"), count("headSize"), static_cast<float>(number("scoreScale")),
                flag("causal")},
      .centresNorms = flag("centresNorms"),
      .epsilon = number("epsilon"),
      .activation = static_cast<kernels::Curve>(count("activation")),
      .parallelResidual = flag("parallelResidual"),
      .embeddingScale = static_cast<float>(number("embeddingScale")),
      .logitCap = static_cast<float>(number("logitCap")),
      .rotation = {count("rotated"), flag("pairsHalves"), number("base"), number("stretch"), number("yarnContext"), {}},
      .slidingWindow = count("slidingWindow"),
      .fullEvery = count("fullEvery"),
      .localBase = number("localBase"),
      .pooling = static_cast<Pooling>(count("pooling")),
  };
  const val shapes = from["shapes"];
  for (std::size_t i = 0; i < lengthOf(shapes); ++i) {
    model.shapes[shapes[i][0].as<std::string>()] = {shapes[i][1].as<std::size_t>(), shapes[i][2].as<std::size_t>()};
  }
  return model;
}

/// From an array with an Int32Array for each window.
Batch toBatch(const val& windows) {
  Batch batch;
  for (std::size_t i = 0; i < lengthOf(windows); ++i) {
    const auto tokens = toVector<std::int32_t>(windows[i]);
    batch.windows.push_back({batch.tokens.size(), tokens.size()});
    batch.tokens.insert(batch.tokens.end(), tokens.begin(), tokens.end());
  }
  return batch;
}

Comparison* compare(const val& array, const val& windows, std::size_t firstScored, bool keepsLogits) {
  std::vector<Model> models(lengthOf(array));
  for (std::size_t i = 0; i < models.size(); ++i) models[i] = toModel(array[i]);
  return new Comparison(std::move(models), toBatch(windows), firstScored, keepsLogits);
}

Recording* record(const val& model, const val& windows, const Ints& sampled, const MaybeCount& firstToken) {
  const auto first = firstToken.isUndefined() ? std::nullopt : std::optional(firstToken.as<std::size_t>());
  return new Recording(toModel(model), toBatch(windows), toVector<std::int32_t>(sampled), first);
}

Streams* stream(const val& model, const val& windows, bool hasTwin) {
  return new Streams(toModel(model), toBatch(windows), hasTwin);
}

Floats inputOf(const Streams& streams) { return Floats(toTypedArray(streams.input().all())); }
void pushInput(const Streams& streams, Job& job) { job.push(streams.input().all()); }

/// A row for each of those outputs, if there are gaps.
Floats gapsOf(const Streams& streams, std::size_t first, std::size_t count) {
  Matrix gaps;
  if (streams.gaps().rows() > 0) gaps.assignTransposed(streams.gaps().view().someColumns(first, count));
  return Floats(toTypedArray(gaps.all()));
}

Wanted advance(Schedule& schedule) {
  const Slice* slice = schedule.advance();
  if (slice == nullptr) return Wanted(val::undefined());
  return Object()
      .number("model", slice->model)
      .text("name", slice->name)
      .number("first", slice->first)
      .number("rows", slice->rows)
      .as<Wanted>();
}

Measured measured(const Comparison& comparison) {
  val list = val::array();
  for (const Comparison::Result& result : comparison.results()) {
    list.call<void>("push", Object()
                                .set("noise", toTypedArray(result.noise))
                                .set("logProbabilities", toTypedArray(result.logProbabilities))
                                .set("divergences", toTypedArray(result.divergences))
                                .set("tops", toTypedArray(result.tops))
                                .set("cosines", toTypedArray(result.cosines))
                                .set("outputs", toTypedArray(result.outputs.all()))
                                .as());
  }
  return Measured(list);
}

Recorded recorded(Recording& recording) {
  val list = val::array();
  for (const Recording::Input& input : recording.inputs()) {
    list.call<void>("push", Object()
                                .set("names", val::array(input.names))
                                .set("squares", toTypedArray(input.squares))
                                .set("least", toTypedArray(input.least))
                                .set("greatest", toTypedArray(input.greatest))
                                .set("sample", toTypedArray(input.sample))
                                .as());
  }
  val sensitivities = val::array();
  for (const auto& [names, powers] : recording.sensitivities()) {
    val each = val::array();
    for (const std::vector<float>& matrix : powers) each.call<void>("push", toTypedArray(matrix));
    sensitivities.call<void>("push", Object().set("names", val::array(names)).set("powers", each).as());
  }
  val moments = val::array();
  for (const auto& [name, sums] : recording.moments()) {
    moments.call<void>("push", Object().text("name", name).set("sums", toTypedArray(sums)).as());
  }
  return Object()
      .set("inputs", list)
      .set("sensitivities", sensitivities)
      .set("moments", moments)
      .set("headInputs", toTypedArray(recording.headInputs().all()))
      .set("embeddingGradients", toTypedArray(recording.embeddingGradients().all()))
      .as<Recorded>();
}

}  // namespace

EMSCRIPTEN_BINDINGS(passes) {
  using emscripten::allow_raw_pointers;
  const emscripten::return_value_policy::reference borrowed;
  emscripten::register_type<Wanted>("{ model: number; name: string; first: number; rows: number } | undefined");
  emscripten::register_type<Measured>(
      "{ noise: Float64Array; logProbabilities: Float64Array; divergences: Float64Array; tops: Int32Array; "
      "cosines: Float64Array; outputs: Float32Array }[]");
  emscripten::register_type<Recorded>(
      "{ inputs: { names: string[]; squares: Float32Array; least: Float32Array; greatest: Float32Array; sample: "
      "Float32Array }[]; sensitivities: { names: string[]; powers: Float32Array[] }[]; "
      "moments: { name: string; sums: Float64Array }[]; "
      "headInputs: Float32Array; embeddingGradients: Float32Array }");
  emscripten::register_type<MaybeCount>("number | undefined");
  emscripten::class_<Schedule, emscripten::base<Job>>("Schedule")
      .function("advance", &advance)
      .function("fraction", &Schedule::fraction);
  emscripten::class_<Comparison>("ComparingPass")
      .constructor(&compare, allow_raw_pointers())
      .function("schedule", &Comparison::schedule, borrowed)
      .function("results", &measured);
  emscripten::class_<Recording>("RecordingPass")
      .constructor(&record, allow_raw_pointers())
      .function("schedule", &Recording::schedule, borrowed)
      .function("results", &recorded);
  emscripten::class_<Streams>("Streams")
      .constructor(&stream, allow_raw_pointers())
      .function("schedule", &Streams::schedule, borrowed)
      .function("input", &inputOf)
      .function("pushInput", &pushInput)
      .function("gaps", &gapsOf);
}

}  // namespace quantscope::js
