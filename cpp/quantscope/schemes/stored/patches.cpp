#include "quantscope/schemes/stored/patches.hpp"

#include <algorithm>
#include <functional>

#include "quantscope/error.hpp"

namespace quantscope {
namespace {

void checkGroups(const Patches& patches) {
  if (!patches.groups.empty() && patches.groups.size() != patches.columns) {
    fail(ErrorCode::invalidData,
         {"There are ", patches.groups.size(), " group indices for ", patches.columns, " columns"});
  }
  for (std::size_t column = 0; column < patches.groups.size(); ++column) {
    if (patches.groups[column] >= 0 && patches.groups[column] < static_cast<float>(patches.across())) continue;
    fail(ErrorCode::invalidData, {"Column ", column, " is said to be in group ", patches.groups[column],
                                  ", but there are ", patches.across(), " groups"});
  }
}

/// `values` are one row's, from `column` on.
template <class Combine>
void applyToRow(const Patches& patches, std::span<const float> scales, std::size_t column, std::span<float> values) {
  if (!patches.groups.empty()) {
    for (float& value : values) value = Combine()(value, scales[static_cast<std::size_t>(patches.groups[column++])]);
    return;
  }
  const auto width = static_cast<std::size_t>(std::min(patches.patchColumns, patches.columns));
  for (std::size_t patch = column / width, left = width - (column % width); !values.empty(); ++patch, left = width) {
    const std::size_t count = std::min(left, values.size());
    const float scale = scales[patch];
    for (float& value : values.first(count)) value = Combine()(value, scale);
    values = values.subspan(count);
  }
}

auto rowLoopFor(Operation operation) {
  switch (operation) {
    case Operation::divide: return applyToRow<std::divides<>>;
    case Operation::add: return applyToRow<std::plus<>>;
    case Operation::subtract: return applyToRow<std::minus<>>;
    default: return applyToRow<std::multiplies<>>;
  }
}

}  // namespace

Index Patches::firstScaleAt(Index position) const {
  const Index row = position / columns;
  return ((row / period * ceilDiv(period, patchRows)) + (row % period / patchRows)) * across();
}

void applyScales(const Patches& patches, std::span<const float> scales, Index first, std::span<float> values,
                 Operation operation) {
  checkGroups(patches);
  const auto apply = rowLoopFor(operation);
  const Index base = patches.firstScaleAt(first);
  for (Index position = first; !values.empty();) {
    if (patches.endScaleAt(position) - base > scales.size()) {
      fail(ErrorCode::invalidData, {"There is no scale for the value at index ", position});
    }
    const Index column = position % patches.columns;
    const auto count = static_cast<std::size_t>(std::min<Index>(patches.columns - column, values.size()));
    apply(patches, scales.subspan(toSize(patches.firstScaleAt(position) - base)), toSize(column), values.first(count));
    values = values.subspan(count);
    position += count;
  }
}

}  // namespace quantscope
