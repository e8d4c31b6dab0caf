#include <bit>

#include "quantscope/kernels/matmul/floats.hpp"
#include "quantscope/kernels/matmul/levels.hpp"

// The references are marked cold so that they are compiled for size.
namespace quantscope::kernels {
namespace {

int scaled(int number, int ratio) { return (number * ratio + 0x4000) >> 15; }

/// As `scaled` in gains.hpp, with the factor rounded to 15 bits.
[[gnu::cold]] int scaled(float value, float factor) {
  const auto bits = std::bit_cast<std::int32_t>(factor) + 0x100;
  return scaled(roundedToEven(value * (2 * std::bit_cast<float>(bits & 0x7F800000))), 0x4000 | (bits & 0x7FFFFF) >> 9);
}

/// A group's scale or offset × the factor.
[[gnu::cold]] int fitted(const WordFormat& format, const std::uint8_t* scales, bool isOffset, std::size_t group,
                         std::size_t lane, float factor) {
  const SuperFormat* super = format.super;
  const std::size_t place = super != nullptr ? lane : group * kPanelRows + lane;
  const float value = scaleAt(format.scaleType, scales + (isOffset ? format.offsetsAt : 0), place);
  const int most = scaled(value * format.mostMultiplier, factor);
  if (super == nullptr) return most;
  const int multiplier = super->get(scales, isOffset ? super->groups + group : group, lane);
  const int share = scaled(multiplier << (8 + super->headroom()), most);
  return isOffset ? -share : share;
}

[[gnu::cold]] void fit(const WordFormat& format, std::span<const WordRun> runs, const std::uint8_t* panel,
                       WordGrids* grids) {
  for (std::size_t i = 0; i < runs.size() * kPanelRows; ++i) {
    const WordRun& run = runs[i / kPanelRows];
    WordGrids& out = grids[i / kPanelRows];
    const std::size_t lane = i % kPanelRows;
    const float factor = run.factorsIn(panel).at(lane);
    out.units.unit[lane] = format.reach / factor;
    out.units.lack[lane] = run.factorsIn(panel).lacks[lane];
    for (std::size_t group = 0; !format.areFloats() && group < run.groups(); ++group) {
      const int gain = fitted(format, panel + run.scalesAt, false, group, lane, factor);
      out.gains[group][lane] = static_cast<std::int16_t>(gain);
      if (!format.hasOffsets) continue;
      const int offset = fitted(format, panel + run.scalesAt, true, group, lane, factor / format.reach);
      out.offsets[group][lane] = static_cast<std::int16_t>(gain + offset);
    }
  }
}

[[gnu::cold]] void unpack(const WordFormat& format, const WordRun& run, const std::uint8_t* panel,
                          const WordGrids& grids, UnpackedChunk& out) {
  const LevelTable* table = format.table;
  for (std::size_t i = 0; i < run.length * kPanelRows; ++i) {
    const std::size_t column = i / kPanelRows;
    const std::size_t lane = i % kPanelRows;
    const std::size_t group = run.groupOf[column / format.stepColumns];
    const std::uint32_t code =
        Lane(table != nullptr ? Cells::levels : Cells::fields, format.bits, lane).at(panel + run.codesAt, column);
    const auto level = static_cast<std::int16_t>(table != nullptr ? table->low[code] | table->high[code] << 8
                                                                  : code << (16 - format.bits));
    out.at(column, lane) =
        static_cast<std::int16_t>(scaled(level, grids.gains[group][lane]) + grids.offsets[group][lane]);
  }
}

[[gnu::cold]] void unpackFloats(const WordFormat& format, const WordRun& run, const std::uint8_t* panel,
                                const Lanes<float>* scales, UnpackedChunk& out) {
  FloatRun values;
  FloatKernels::scalar.decode(panel + run.codesAt, format.bits, format.exponentBits, run.length, values);
  for (std::size_t i = 0; i < run.length * kPanelRows; ++i) {
    const std::size_t column = i / kPanelRows;
    const std::size_t lane = i % kPanelRows;
    const std::size_t step = column / format.stepColumns;
    const float gain = std::min(scales[run.groupOf[step]][lane] * run.factorsIn(panel).at(lane), format.greatestGain());
    out.at(column, lane) = static_cast<std::int16_t>(scaled(values.columns[column][lane], gain));
  }
}

}  // namespace

const LevelKernels LevelKernels::scalar = {kernels::fit, kernels::unpack, kernels::unpackFloats, nullptr};

}  // namespace quantscope::kernels
