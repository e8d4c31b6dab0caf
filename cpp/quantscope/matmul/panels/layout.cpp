#include "quantscope/matmul/panels/layout.hpp"

#include <algorithm>
#include <numeric>

#include "quantscope/numeric/minifloat.hpp"
#include "quantscope/schemes/gguf/layout.hpp"
#include "quantscope/schemes/grouped/element.hpp"

namespace quantscope::matmul {
namespace {

using namespace kernels;

/// The word of the top level, where that is a power of two. NF4's other levels then lie nearest to whole numbers.
constexpr float kFineTop = 30523;

void setLevels(const std::array<float, 16>& levels, PanelLayout& layout) {
  float peak = 0;
  for (const float level : levels) peak = std::max(peak, std::abs(level));
  // Under a power of two, levels that have few bits stay exact and need no low bytes.
  const float above = std::bit_cast<float>((std::bit_cast<std::int32_t>(peak) + 0x7FFFFF) & 0x7F800000);
  layout.reach = above > peak ? above : peak / kFineTop * 32768;
  for (std::size_t code = 0; code < levels.size(); ++code) {
    const std::int32_t word = roundedToEven(levels[code] / layout.reach * 32768);
    layout.table.low[code] = static_cast<std::uint8_t>(word);
    layout.table.high[code] = static_cast<std::uint8_t>(word >> 8);
  }
}

void describeBlocks(const gguf::Layout& blocks, PanelLayout& layout) {
  layout.bias = blocks.hasOffsets() ? -layout.lowest() : blocks.zeroPoint;
  layout.scaling = blocks.superBlocks() ? Scaling::superBlocks : Scaling::blocks;
  layout.scaleType = ScaleType::f16;
  layout.groupColumns = blocks.groupValues;
  if (blocks.superBlocks()) {
    const auto steps = static_cast<unsigned>(blocks.highestMultiplier - blocks.lowestMultiplier);
    layout.super = {blocks.blockGroups(), static_cast<std::size_t>(std::bit_width(steps)), blocks.lowestMultiplier,
                    blocks.hasOffsets(), static_cast<float>(layout.bias)};
  } else if (blocks.hasOffsets()) {
    layout.mode = Mode::minmax;
  }
  if (!blocks.codebook) return;
  std::array<float, 16> levels;
  std::ranges::copy(gguf::kIq4Levels, levels.begin());
  setLevels(levels, layout);
}

/// False if a group is not a whole number of steps or of rows.
bool findGroups(const Scheme& scheme, PanelLayout& layout) {
  Index length = layout.columns;
  if (scheme.axis) {
    if (*scheme.axis % 2 != 0) layout.scaling = Scaling::columns;
  } else if (scheme.block) {
    length = scheme.block->columns;
  } else if (scheme.flat) {
    if (std::max<Index>(*scheme.flat, layout.columns) % std::min<Index>(*scheme.flat, layout.columns) != 0)
      return false;
    length = *scheme.flat;
  }
  if (length < layout.columns) layout.groupColumns = toSize(length);
  return layout.groupColumns % kColumnStep == 0;
}

/// False if no kernel takes the scheme's groups or its mode.
bool describeGroups(const Scheme& scheme, PanelLayout& layout) {
  const Format& format = *scheme.format;
  const auto element = format.element(scheme);
  if (!findGroups(scheme, layout)) return false;
  layout.mode = scheme.mode;
  layout.scaleType = element->traits().scales.value_or(ScaleType::f32);
  if (!element->traits().scales) layout.scaling = Scaling::none;
  if (layout.cells == Cells::pairs) {
    layout.bias = format.isSigned ? 0 : -layout.lowest();
    layout.exact = layout.bits == 8 && layout.mode != Mode::minmax && layout.scaling == Scaling::groups &&
                   !scheme.block && !scheme.flat;
    return true;
  }
  if (layout.cells == Cells::levels) {
    std::array<std::int32_t, 16> codes;
    std::array<float, 16> levels;
    std::iota(codes.begin(), codes.end(), 0);
    element->dequantize(codes, Parameters().runs(), levels.data());
    setLevels(levels, layout);
  }
  layout.exponentBits = format.minifloat ? format.minifloat->exponentBits : format.castType == FloatType::f16 ? 5 : 8;
  // A constant group has a stand-in scale, against which a rounded zero point or offset would be all error.
  if (layout.mode != Mode::sym || layout.scaling == Scaling::columns) return false;
  return layout.cells == Cells::floats || layout.groupColumns < std::min(layout.columns, kRunColumns);
}

Index parameterBytes(PanelLayout& layout) {
  if (layout.scaling == Scaling::none || layout.scaling == Scaling::columns) return 0;
  if (layout.scaling == Scaling::superBlocks) return Index{layout.groups} / layout.super.groups * layout.super.bytes();
  const Index lanes = Index{layout.groups} * kPanelRows;
  layout.shiftsAt = toSize(lanes * bytesOf(layout.scaleType));
  return layout.shiftsAt + (layout.mode == Mode::sym ? 0 : layout.mode == Mode::affine ? lanes : layout.shiftsAt);
}

}  // namespace

WordFormat PanelLayout::wordFormat() const {
  return {.bits = bits,
          .exponentBits = cells == Cells::floats ? exponentBits : 0,
          .table = cells == Cells::levels ? &table : nullptr,
          .super = scaling == Scaling::superBlocks ? &super : nullptr,
          .scaleType = scaleType,
          .hasOffsets = super.hasMins || mode == Mode::minmax,
          .offsetsAt = scaling == Scaling::superBlocks ? sizeof(Lanes<std::uint16_t>) : shiftsAt,
          .stepColumns = groupColumns % kUnitColumns == 0 ? kUnitColumns : kColumnStep,
          .reach = reach,
          .mostMultiplier = static_cast<float>(scaling == Scaling::superBlocks ? 128 >> super.headroom() : 1)};
}

WordRun PanelLayout::runAt(std::size_t first) const {
  const std::size_t length = std::min(kRunColumns, paddedColumns - first);
  const std::size_t step = wordFormat().stepColumns;
  const std::size_t at = factorsAt + first / kRunColumns * sizeof(RunFactors);
  WordRun run = {scalesOf(groupAt(first)), codesOf(first), at, length, length / step, {}};
  for (std::size_t i = 0; i < run.steps; ++i) {
    run.groupOf[i] = static_cast<std::uint8_t>(groupAt(first + i * step) - groupAt(first));
  }
  return run;
}

std::optional<PanelLayout> panelLayout(const Scheme& scheme, std::size_t columns) {
  const Format& format = *scheme.format;
  if (!format.cells) return {};
  PanelLayout layout;
  layout.format = &format;
  layout.cells = *format.cells;
  layout.bits = format.bits;
  layout.columns = std::max<std::size_t>(columns, 1);
  layout.groupColumns = toSize(roundUp(layout.columns, kUnitColumns));
  if (format.blocks != nullptr) {
    describeBlocks(*format.blocks, layout);
  } else if (!describeGroups(scheme, layout)) {
    return {};
  }
  if (layout.cells == Cells::fields) layout.reach = static_cast<float>(-layout.lowest());
  const bool arePairs = layout.cells == Cells::pairs;
  layout.paddedColumns = toSize(roundUp(layout.columns, arePairs ? kColumnStep : kUnitColumns));
  layout.groups = toSize(ceilDiv(layout.columns, layout.groupColumns));
  layout.chunk = arePairs ? kChunkColumns : kRunColumns;
  layout.segment = arePairs && layout.bits == 4 ? kNibbleSegment : layout.chunk;
  while (arePairs && layout.groups > 1 && layout.groupColumns % layout.segment != 0) layout.segment /= 2;
  layout.codesAt = toSize(parameterBytes(layout));
  layout.factorsAt = toSize(layout.codesAt + Index{layout.paddedColumns} * kPanelRows * layout.bits / 8);
  layout.bytes =
      toSize(layout.factorsAt + Index{arePairs || layout.bits == 32 ? 0 : layout.runs()} * sizeof(RunFactors));
  return layout;
}

}  // namespace quantscope::matmul
