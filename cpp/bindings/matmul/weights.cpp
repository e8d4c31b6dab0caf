// Activations cross the boundary a block of rows at a time, so wasm memory does not grow with their number.
#include <algorithm>

#include "../js.hpp"
#include "../quantized.hpp"
#include "quantscope/matmul/join.hpp"
#include "quantscope/matmul/requantize.hpp"
#include "quantscope/matmul/search.hpp"

namespace quantscope::js {
namespace {

using matmul::Rows;
using matmul::Weights;

/// A JavaScript Quantized, which must outlive this.
struct Source : matmul::Source {
  explicit Source(const val& quantized)
      : matmul::Source{toScheme(quantized["scheme"]), toShape(quantized["shape"]),
                       [&quantized] { return std::make_unique<Reader>(quantized); }},
        removedRows(toVector<std::int32_t>(quantized["removed"])) {
    removed = removedRows;
  }

  std::vector<std::int32_t> removedRows;
};

Weights* prepare(const val& quantized) { return new Weights(Source(quantized)); }

/// Without indices this appends, and without rows it removes.
void put(Weights& weights, const val& indices, const val& quantized) {
  const auto rows = toVector<std::int32_t>(indices);
  if (quantized.isUndefined()) return weights.remove(rows);
  const Source source(quantized);
  if (indices.isUndefined()) return weights.append(source);
  weights.replace(rows.data(), source);
}

/// `out` starts as zeros, which a removed row leaves.
void readRows(const Weights& weights, const val& indices, const val& out) {
  matmul::Row row(weights.scheme(), weights.columns());
  Index first = 0;
  for (const std::int32_t index : toVector<std::int32_t>(indices)) {
    weights.read(index, row);
    row.decode();
    if (!weights.isRemoved(index)) copyOut(std::span(row.values), out, first);
    first += weights.columns();
  }
}

/// Hands an Assembly views of each piece.
struct Pieces final : matmul::PieceSink {
  explicit Pieces(const val& to) : assembly(to) {}

  void take(const Packed& piece) override {
    Object views;
    views.set("data", viewOf(std::span(piece.data)))
        .set("scales", viewOf(std::span(piece.scales)))
        .set("zeroPoints", viewOf(std::span(piece.zeroPoints)))
        .set("offsets", viewOf(std::span(piece.offsets)))
        .set("widths", viewOf(std::span(piece.widths)));
    if (piece.globalScale) views.number("globalScale", *piece.globalScale);
    assembly.call<void>("add", views.as());
  }

  const val& assembly;
};

bool join(const Weights& weights, const val& scheme, const val& assembly) {
  Pieces pieces(assembly);
  return matmul::joinRows(weights, toScheme(scheme), pieces);
}
String rowScheme(const Weights& weights) {
  return String(val(toString(matmul::rowScheme(weights.scheme(), weights.columns()))));
}
/// A view, which any other call into wasm ends.
Floats norms(const Weights& weights) { return Floats(viewOf(weights.norms())); }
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

/// `numbers` are the first query's row, how many there are, the places for each, and the metric. `out` takes the
/// scores of those places, and the request's `indices` their rows.
void search(const Weights& weights, const val& request, const val& out) {
  const auto numbers = toVector<std::int32_t>(request["numbers"]);
  const auto queries = toVector<float>(request["queries"]);
  const auto wanted = toVector<std::uint8_t>(request["mask"]);
  const auto candidates = toVector<std::int32_t>(request["candidates"]);
  const std::size_t rows = numbers[1];
  const std::size_t count = numbers[2];
  const Scratch<std::int32_t> indices(rows * count);
  const Scratch<float> scores(rows * count);
  matmul::search(weights, {queries.data(), rows, weights.columns(), static_cast<Index>(numbers[0])},
                 {count, static_cast<matmul::Metric>(numbers[3]), wanted.empty() ? nullptr : wanted.data(), candidates},
                 {indices.items.data(), scores.items.data()});
  copyOut(indices.items, request["indices"], 0);
  copyOut(scores.items, out, 0);
}

}  // namespace

EMSCRIPTEN_BINDINGS(matmul) {
  emscripten::class_<Weights>("Weights")
      .constructor(&prepare, emscripten::allow_raw_pointers())
      .function("put", &put)
      .function("read", &readRows)
      .function("join", &join)
      .function("rowScheme", &rowScheme)
      .function("norms", &norms)
      .function("bytes", &bytesOf)
      .function("multiply", &multiply)
      .function("multiplyExact", &multiplyExact)
      .function("search", &search);
}

}  // namespace quantscope::js
