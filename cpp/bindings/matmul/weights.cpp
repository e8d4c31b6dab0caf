// Activations cross the boundary a block of rows at a time, so wasm memory does not grow with their number.
#include <algorithm>

#include "../js.hpp"
#include "../quantized.hpp"
#include "quantscope/matmul/requantize.hpp"
#include "quantscope/matmul/search.hpp"

namespace quantscope::js {
namespace {

using matmul::Rows;
using matmul::Weights;

EMSCRIPTEN_DECLARE_VAL_TYPE(Matches);

matmul::Source toSource(const val& quantized) {
  return {toScheme(quantized["scheme"]), toShape(quantized["shape"]),
          [&quantized] { return std::make_unique<Reader>(quantized); }};
}

Weights* prepare(const val& quantized) { return new Weights(toSource(quantized)); }
void append(Weights& weights, const val& quantized) { weights.append(toSource(quantized)); }
bool allZero(const Weights& weights) {
  return std::ranges::all_of(weights.norms(), [](float norm) { return norm == 0; });
}
std::size_t bytesOf(const Weights& weights) { return weights.bytes(); }

/// Copies in each block of `count` rows, and calls `use(rows, room for their results)`.
template <class In, class Out, class Use>
void forEachBlock(const Weights& weights, const val& input, std::size_t count, Use use) {
  const std::size_t most = std::min(count, weights.blockRows());
  const auto in = std::make_unique_for_overwrite<In[]>(toSize(Index{most} * weights.columns()));
  const auto out = std::make_unique_for_overwrite<Out[]>(toSize(Index{most} * weights.rows()));
  for (Index first = 0; first < count; first += most) {
    const Rows<const In> rows = {in.get(), toSize(std::min<Index>(most, count - first)), weights.columns(), first};
    copyIn(input, first * rows.columns, std::span(in.get(), rows.size()));
    use(rows, std::span(out.get(), rows.count * weights.rows()));
  }
}

void multiply(const Weights& weights, const Floats& x, std::size_t count, const Floats& out) {
  forEachBlock<float, float>(weights, x, count, [&](Rows<const float> rows, std::span<float> results) {
    weights.multiply(rows, results);
    copyOut(results, out, rows.first * weights.rows());
  });
}

matmul::Requantization toRequantization(const val& layer) {
  const auto bias = toVector<std::int32_t>(layer["bias"]);
  const auto multipliers = toVector<std::int32_t>(layer["multiplier"]);
  const auto shifts = toVector<std::int32_t>(layer["shift"]);
  const auto scales = toVector<double>(layer["scale"]);
  matmul::Requantization stage = {std::vector<matmul::Requantization::Channel>(bias.size()),
                                  layer["zeroPoint"].as<int>(), layer["min"].as<int>(), layer["max"].as<int>()};
  for (std::size_t i = 0; i < bias.size(); ++i) {
    stage.channels[i] = {bias[i],
                         scales.empty() ? FixedMultiplier{multipliers[i], shifts[i]} : FixedMultiplier::of(scales[i])};
  }
  return stage;
}

/// Without a layer `out` takes the int32 sums, and with one it takes their 8-bit codes.
void multiplyExact(const Weights& weights, const val& a, const val& layer, const val& out) {
  weights.checkExact();
  const bool isSigned = a["signed"].as<bool>();
  const int zeroPoint = a["zeroPoint"].as<int>();
  const auto stage = layer.isUndefined() ? matmul::Requantization{} : toRequantization(layer);
  std::vector<std::uint8_t> codes(weights.blockRows() * stage.channels.size());
  const auto use = [&](Rows<const std::uint8_t> rows, std::span<std::int32_t> sums) {
    weights.multiplyExact({rows, isSigned, zeroPoint}, sums);
    if (codes.empty()) return copyOut(sums, out, rows.first * weights.rows());
    matmul::requantize({sums.data(), rows.count, weights.rows(), rows.first}, stage, codes);
    copyOut(std::span(codes).first(sums.size()), out, rows.first * weights.rows());
  };
  forEachBlock<std::uint8_t, std::int32_t>(weights, a["bytes"], a["rows"].as<std::size_t>(), use);
}

Matches search(const Weights& weights, const Floats& query, std::size_t count, bool cosine, const val& mask) {
  const auto wanted = toVector<std::uint8_t>(mask);
  const auto matches =
      matmul::search(weights, toVector<float>(query), count, cosine ? matmul::Metric::cosine : matmul::Metric::dot,
                     wanted.empty() ? nullptr : wanted.data());
  return Object()
      .set("indices", toTypedArray(matches.indices))
      .set("scores", toTypedArray(matches.scores))
      .as<Matches>();
}

}  // namespace

EMSCRIPTEN_BINDINGS(matmul) {
  emscripten::register_type<Matches>("{ indices: Int32Array; scores: Float32Array }");
  emscripten::class_<Weights>("Weights")
      .constructor(&prepare, emscripten::allow_raw_pointers())
      .function("append", &append)
      .function("allZero", &allZero)
      .function("bytes", &bytesOf)
      .function("multiply", &multiply)
      .function("multiplyExact", &multiplyExact)
      .function("search", &search);
}

}  // namespace quantscope::js
