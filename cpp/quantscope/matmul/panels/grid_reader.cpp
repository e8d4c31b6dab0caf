#include "quantscope/matmul/panels/grid_reader.hpp"

#include "quantscope/kernels/path.hpp"

namespace quantscope::matmul {

using namespace kernels;

GridReader::GridReader(const PanelLayout& layout, std::size_t most)
    : kernels_(active<ScalingKernels>()),
      layout_(layout),
      lanes_(3 * most),
      scales_(lanes_.data()),
      zeros_(scales_ + most),
      offsets_(zeros_ + most) {
  for (std::size_t group = 0; group < most; ++group) {
    scales_[group].fill(1);
    if (layout.mode == Mode::minmax) zeros_[group].fill(static_cast<float>(layout.lowest()));
  }
}

PanelGrids GridReader::read(const std::uint8_t* panel, std::size_t first, std::size_t count) {
  if (layout_.scaling == Scaling::none || layout_.scaling == Scaling::columns) return {scales_, nullptr, nullptr};
  const std::size_t skipped = layout_.scalesOf(first);
  if (layout_.scaling == Scaling::superBlocks) {
    const SuperFormat& format = layout_.super;
    const std::size_t bytes = format.bytes();
    const std::uint8_t* block = panel + skipped;
    for (std::size_t group = 0; group < count; group += format.groups, block += bytes) {
      kernels_.expandSuper(format, block, scales_ + group, offsets_ + group);
    }
    return {scales_, nullptr, format.hasMins ? offsets_ : nullptr};
  }
  const std::uint8_t* shifts = panel + layout_.shiftsAt;
  if (layout_.mode == Mode::affine) {
    kernels_.expandBytes(reinterpret_cast<const Lanes<std::int8_t>*>(shifts) + first, count, zeros_);
  }
  return {floats(panel + skipped, count, scales_), layout_.mode == Mode::sym ? nullptr : zeros_,
          layout_.mode == Mode::minmax ? floats(shifts + skipped, count, offsets_) : nullptr};
}

const GridReader::Floats* GridReader::floats(const std::uint8_t* stored, std::size_t count, Floats* room) const {
  if (layout_.scaleType == ScaleType::f32) return reinterpret_cast<const Floats*>(stored);
  kernels_.expandScales(layout_.scaleType, stored, count, room);
  return room;
}

}  // namespace quantscope::matmul
