#include "quantscope/schemes/stored/patches.hpp"

#include <algorithm>

#include "quantscope/error.hpp"

namespace quantscope {

Index Patches::firstScaleAt(Index position) const {
  const Index row = position / columns;
  return ((row / period * ceilDiv(period, patchRows)) + (row % period / patchRows)) * across();
}

void applyScales(const Patches& patches, std::span<const float> scales, Index first, std::span<float> values) {
  const Index base = patches.firstScaleAt(first);
  for (Index position = first; !values.empty();) {
    const Index column = position % patches.columns;
    const Index index = patches.firstScaleAt(position) - base + (column / patches.patchColumns);
    if (index >= scales.size()) fail(ErrorCode::invalidData, {"There is no scale for the value at index ", position});
    const Index end = std::min(roundUp(column + 1, patches.patchColumns), patches.columns);
    const auto count = static_cast<std::size_t>(std::min<Index>(end - column, values.size()));
    const float scale = scales[static_cast<std::size_t>(index)];
    for (float& value : values.first(count)) value *= scale;
    values = values.subspan(count);
    position += count;
  }
}

}  // namespace quantscope
