#include <cstring>

#include "quantscope/kernels/matmul/words.hpp"

// The references are marked cold so that they are compiled for size.
namespace quantscope::kernels {
namespace {

[[gnu::cold]] float quantize(const float* values, std::size_t length, std::size_t stepColumns, bool guards,
                             ActivationChunk& out) {
  float squares[4] = {};
  float peak = 0;
  float least = kGreatestPeak;
  for (std::size_t first = 0; first < length; first += kUnitColumns) {
    float local = 0;
    for (std::size_t i = first; i < first + kUnitColumns; ++i) {
      local = std::max(local, std::abs(values[i]));
      squares[i % 4] += values[i] * values[i];
    }
    peak = std::max(peak, local);
    least = std::min(least, local);
  }
  const float scale = runScale((squares[0] + squares[2]) + (squares[1] + squares[3]), peak, guards ? least : peak);
  if (scale < 0) return scale;
  const float inverse = scale == 0 ? 0 : 1 / scale;
  for (std::size_t i = 0; i < length; ++i) {
    const std::int32_t code = roundedToEven(values[i] * inverse);
    out.codes[i] = static_cast<std::int16_t>(code);
    out.sums[i / stepColumns] = code + (i % stepColumns == 0 ? 0 : out.sums[i / stepColumns]);
  }
  return scale;
}

[[gnu::cold]] void rowOfWords(const UnpackedChunk& words, std::size_t length, const ActivationChunk& row,
                              DotTile& out) {
  std::memset(out.dots[0], 0, sizeof(out.dots[0]));
  for (std::size_t i = 0; i < length * kPanelRows; ++i) {
    out.dots[0][i % kPanelRows] += row.codes[i / kPanelRows] * words.at(i / kPanelRows, i % kPanelRows);
  }
}

[[gnu::cold]] void accumulate(const DotTile* tiles, std::span<const RunScale> scales, const RunUnits& units,
                              Lanes<float>* out) {
  for (std::size_t i = 0; i < scales.size() * kPanelRows; ++i) {
    const std::size_t row = i / kPanelRows;
    const std::size_t lane = i % kPanelRows;
    const std::int32_t dot = tiles[row / kTileRows].dots[row % kTileRows][lane];
    out[row][lane] +=
        (static_cast<float>(dot) + units.lack[lane] * scales[row].mean) * (units.unit[lane] * scales[row].scale);
  }
}

}  // namespace

const WordKernels WordKernels::scalar = {kernels::quantize, kernels::rowOfWords, kernels::accumulate};

}  // namespace quantscope::kernels
