#include <bit>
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
    const std::int32_t code = roundedToEven(signOf(i / stepColumns) * values[i] * inverse);
    out.codes[i] = static_cast<std::int16_t>(code);
    out.sums[i / stepColumns] = code + (i % stepColumns == 0 ? 0 : out.sums[i / stepColumns]);
  }
  return scale;
}

[[gnu::cold]] void fit(const RunGrids& grids, const RunFactors& factors, WordGrids& out) {
  out.stepColumns = grids.stepColumns;
  out.hasOffsets = grids.offsets != nullptr;
  for (std::size_t lane = 0; lane < kPanelRows; ++lane) {
    out.perUnit[lane] = std::bit_cast<float>((factors.codes[lane] << RunFactors::kShift) + RunFactors::kLeastBits);
    out.unit[lane] = 1 / out.perUnit[lane];
    for (std::size_t step = 0; step < grids.steps; ++step) {
      const float perUnit = signOf(step) * out.perUnit[lane];
      const float gain = grids.scales[grids.groups[step]][lane] * (perUnit * grids.reach);
      out.gains[step][lane] = static_cast<std::int32_t>((roundedToEven(gain) & 0xFFFFU) * 0x10001U);
      if (!out.hasOffsets) continue;
      const float offset = grids.offsets[grids.groups[step]][lane] * perUnit;
      out.offsets[step][lane] = roundedToEven(grids.centre != 0 ? offset + gain : offset);
    }
  }
}

[[gnu::cold]] void unpack(const PackedRun& run, const WordGrids& grids, UnpackedChunk& out) {
  for (std::size_t i = 0; i < run.length * kPanelRows; ++i) {
    const std::size_t column = i / kPanelRows;
    const std::size_t lane = i % kPanelRows;
    const std::size_t step = column / grids.stepColumns;
    const std::uint32_t code =
        Lane(run.table != nullptr ? Cells::levels : Cells::fields, run.bits, lane).at(run.cells, column);
    const auto level = static_cast<std::int16_t>(
        run.table != nullptr ? run.table->low[code] | run.table->high[code] << 8 : code << (16 - run.bits));
    const auto gain = static_cast<std::int16_t>(grids.gains[step][lane]);
    out.at(column, lane) = static_cast<std::int16_t>(((level * gain + 0x4000) >> 15) + grids.offsets[step][lane]);
  }
}

[[gnu::cold]] void rowOfWords(const UnpackedChunk& words, std::size_t length, const ActivationChunk& row,
                              DotTile& out) {
  std::memset(out.dots[0], 0, sizeof(out.dots[0]));
  for (std::size_t i = 0; i < length * kPanelRows; ++i) {
    out.dots[0][i % kPanelRows] += row.codes[i / kPanelRows] * words.at(i / kPanelRows, i % kPanelRows);
  }
}

[[gnu::cold]] void row(const PackedRun& run, const WordGrids& grids, const ActivationChunk& codes, DotTile& out) {
  UnpackedChunk words;
  unpack(run, grids, words);
  rowOfWords(words, run.length, codes, out);
}

[[gnu::cold]] void accumulate(const DotTile* tiles, std::span<const float> scales, const Lanes<float>& unit,
                              Lanes<float>* out) {
  for (std::size_t i = 0; i < scales.size() * kPanelRows; ++i) {
    const std::size_t row = i / kPanelRows;
    const std::size_t lane = i % kPanelRows;
    const std::int32_t dot = tiles[row / kTileRows].dots[row % kTileRows][lane];
    out[row][lane] += static_cast<float>(dot) * (unit[lane] * scales[row]);
  }
}

}  // namespace

const WordKernels WordKernels::scalar = {kernels::quantize, kernels::fit,        kernels::unpack,
                                         kernels::row,      kernels::rowOfWords, kernels::accumulate};

}  // namespace quantscope::kernels
