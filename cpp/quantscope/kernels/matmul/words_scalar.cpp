#include <bit>
#include <cstring>

#include "quantscope/kernels/matmul/words.hpp"

// The references are marked cold so that they are compiled for size.
namespace quantscope::kernels {
namespace {

[[gnu::cold]] bool quantize(const float* values, std::size_t length, std::size_t stepColumns, ActivationChunk& out) {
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
  const float scale = runScale((squares[0] + squares[2]) + (squares[1] + squares[3]), peak, least);
  if (scale < 0) return false;
  out.scales[0] = scale;
  const float inverse = scale == 0 ? 0 : 1 / scale;
  for (std::size_t i = 0; i < length; ++i) {
    const std::int32_t code = roundedToEven(values[i] * inverse);
    out.codes[i] = static_cast<std::int16_t>(signOf(i) * code);
    out.sums[i / stepColumns] = code + (i % stepColumns == 0 ? 0 : out.sums[i / stepColumns]);
  }
  return true;
}

[[gnu::cold]] bool fit(const RunGrids& grids, WordGrids& out) {
  out.stepColumns = grids.stepColumns;
  out.hasOffsets = grids.offsets != nullptr;
  for (std::size_t lane = 0; lane < kPanelRows; ++lane) {
    float amplitudes[kRunSteps];
    float middles[kRunSteps];
    float squares = 0;
    float peak = 0;
    float least = kGreatestPeak;
    for (std::size_t step = 0; step < grids.steps; ++step) {
      const float scale = grids.scales[grids.groups[step]][lane];
      amplitudes[step] = scale * grids.reach;
      middles[step] = out.hasOffsets ? scale * grids.centre + grids.offsets[grids.groups[step]][lane] : 0;
      const float local = std::abs(amplitudes[step]) + std::abs(middles[step]);
      squares += local * local;
      peak = std::max(peak, local);
      least = std::min(least, local);
    }
    if (peak > kGreatestPeak || peak > kWeightSpread * least || (peak > 0 && peak < kLeastPeak)) return false;
    out.unit[lane] = std::sqrt(squares * static_cast<float>(grids.stepColumns)) / kWeightLength;
    const float perUnit = out.perUnit[lane] = peak == 0 ? 0 : 1 / out.unit[lane];
    float carried = 0;
    for (std::size_t step = 0; step < grids.steps; ++step) {
      const std::int32_t gain = roundedToEven(amplitudes[step] * perUnit);
      out.gains[step][lane] = -gain * 0x10000 + (gain & 0xFFFF);
      const float offset = middles[step] * perUnit + carried;
      out.offsets[step][lane] = roundedToEven(offset);
      carried = offset - static_cast<float>(out.offsets[step][lane]);
    }
  }
  return true;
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
    const auto gain = static_cast<std::int16_t>(grids.gains[step][lane] >> (column % 2 * 16));
    const int offset = grids.hasOffsets ? signOf(column) * grids.offsets[step][lane] : 0;
    out.at(column, lane) = static_cast<std::int16_t>(((level * gain + 0x4000) >> 15) + offset);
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

}  // namespace

const WordKernels WordKernels::scalar = {kernels::quantize, kernels::fit, kernels::unpack, kernels::row,
                                         kernels::rowOfWords};

}  // namespace quantscope::kernels
