#include "quantscope/matmul/panel_layout.hpp"

#include <algorithm>

#include "quantscope/kernels/matmul/scaling.hpp"
#include "quantscope/schemes/formats.hpp"
#include "quantscope/schemes/gguf/blocks.hpp"

namespace quantscope::matmul {
namespace {

using namespace kernels;

/// Fills in how an integer scheme groups its values. False if a group is not a whole number of steps or of rows.
bool groupIntegers(const Scheme& scheme, PanelLayout& layout) {
  layout.bias = scheme.format->isSigned ? 0 : -layout.lowest();
  layout.scaleType = *scheme.scale;
  layout.mode = scheme.mode;
  Patch patch = {kMaxValues, layout.columns};
  if (scheme.axis) {
    patch.rows = 1;
    if (*scheme.axis % 2 != 0) layout.scaling = Scaling::columns;
  } else if (scheme.block) {
    patch = *scheme.block;
  } else if (scheme.flat) {
    if (std::max<Index>(*scheme.flat, layout.columns) % std::min<Index>(*scheme.flat, layout.columns) != 0)
      return false;
    patch = {ceilDiv(*scheme.flat, layout.columns), *scheme.flat};
  }
  layout.groupRows = patch.rows;
  if (patch.columns < layout.columns) layout.groupColumns = toSize(patch.columns);
  layout.exact = layout.bits == 8 && layout.mode != Mode::minmax && layout.scaling == Scaling::groups &&
                 !scheme.block && !scheme.flat;
  return layout.groupColumns % kColumnStep == 0;
}

}  // namespace

std::optional<PanelLayout> panelLayout(const Scheme& scheme, std::size_t columns) {
  const Format& format = *scheme.format;
  if (format.kernel == Kernel::none) return {};
  PanelLayout layout;
  layout.bits = format.bits;
  layout.columns = std::max<std::size_t>(columns, 1);
  layout.paddedColumns = layout.groupColumns = toSize(roundUp(layout.columns, kColumnStep));
  if (format.kernel != Kernel::integers) {
    layout.bias = format.bits == 4 ? 8 : 0;
    layout.scaling = format.kernel == Kernel::superBlocks ? Scaling::superBlocks : Scaling::blocks;
    layout.scaleType = FloatType::f16;
    layout.groupColumns = gguf::kBlockValues;
  } else if (!groupIntegers(scheme, layout)) {
    return {};
  }
  layout.groups = toSize(ceilDiv(layout.columns, layout.groupColumns));
  layout.segment = layout.bits == 4 ? kNibbleSegment : kChunkColumns;
  while (layout.groups > 1 && layout.groupColumns % layout.segment != 0) layout.segment /= 2;

  const Index lanes = layout.scaling == Scaling::columns ? 0 : Index{layout.groups} * kPanelRows;
  const Index floatBytes = lanes * (layout.scaleType == FloatType::f32 ? 4 : 2);
  Index bytes =
      layout.scaling == Scaling::superBlocks ? layout.groups / SuperScales::kGroups * sizeof(SuperScales) : floatBytes;
  layout.shiftsAt = toSize(bytes);
  if (layout.mode != Mode::sym) bytes += layout.mode == Mode::affine ? lanes : floatBytes;
  layout.codesAt = toSize(bytes);
  layout.bytes = toSize(bytes + Index{layout.paddedColumns} * kPanelRows * layout.bits / 8);
  return layout;
}

}  // namespace quantscope::matmul
