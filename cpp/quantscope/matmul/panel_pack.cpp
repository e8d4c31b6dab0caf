#include <cstring>

#include "quantscope/error.hpp"
#include "quantscope/kernels/matmul/scaling.hpp"
#include "quantscope/matmul/panel_part.hpp"
#include "quantscope/numeric/half.hpp"
#include "quantscope/schemes/formats.hpp"
#include "quantscope/schemes/gguf/blocks.hpp"

namespace quantscope::matmul {
namespace {

using namespace kernels;

void putFloats(FloatType type, std::span<const float> values, std::size_t lane, std::uint8_t* lanes) {
  for (std::size_t group = 0; group < values.size(); ++group) {
    const std::size_t at = group * kPanelRows + lane;
    if (type == FloatType::f32) {
      std::memcpy(lanes + 4 * at, &values[group], 4);
    } else {
      const std::uint16_t half = type == FloatType::f16 ? toF16(values[group]) : toBf16(values[group]);
      if ((type == FloatType::f16 ? fromF16(half) : fromBf16(half)) != values[group]) {
        fail(ErrorCode::invalidData,
             {"The scheme stores scales and offsets as ", nameOf(type), ", which cannot hold ", values[group]});
      }
      std::memcpy(lanes + 2 * at, &half, 2);
    }
  }
}

void putSuperScales(const gguf::BlockQ4K& block, std::size_t lane, SuperScales& out) {
  out.scaleUnit[lane] = block.d;
  out.minUnit[lane] = block.dmin;
  for (std::size_t group = 0; group < SuperScales::kGroups; ++group) {
    const auto [scale, min] = gguf::scaleAndMin(block.scales, group);
    out.low[group][lane] = static_cast<std::uint8_t>(scale % 16 + min % 16 * 16);
    std::uint8_t& high = out.high[group / 2][lane];
    // Two of these shifts push out whatever the byte held before.
    high = static_cast<std::uint8_t>(high >> 4 | (scale / 16 + min / 16 * 4) << 4);
  }
}

/// Copies each row's parameters from a source into its lane of a panel.
class ParameterPacker {
 public:
  ParameterPacker(const PanelLayout& layout, PackedReader& in) : layout_(layout), in_(in) {}

  void packRow(std::size_t lane, std::uint8_t* panel) {
    if (layout_.scaling == Scaling::groups) packGroups(lane, panel);
    if (layout_.scaling == Scaling::blocks) packBlocks(lane, panel);
    if (layout_.scaling == Scaling::superBlocks) packSuperBlocks(lane, panel);
  }

 private:
  void packGroups(std::size_t lane, std::uint8_t* panel) {
    if (row_++ % layout_.groupRows == 0) {
      scales_ = in_.scales(layout_.groups);
      if (layout_.mode == Mode::affine) zeroPoints_ = in_.zeroPoints(layout_.groups);
      if (layout_.mode == Mode::minmax) offsets_ = in_.offsets(layout_.groups);
    }
    putFloats(layout_.scaleType, scales_, lane, panel);
    putFloats(layout_.scaleType, offsets_, lane, panel + layout_.shiftsAt);
    for (std::size_t group = 0; group < zeroPoints_.size(); ++group) {
      panel[layout_.shiftsAt + group * kPanelRows + lane] =
          static_cast<std::uint8_t>(zeroPoints_[group] - layout_.bias);
    }
  }

  void packBlocks(std::size_t lane, std::uint8_t* scales) {
    static_assert(offsetof(gguf::BlockQ80, d) == 0 && offsetof(gguf::BlockQ40, d) == 0);
    const std::size_t blockBytes = layout_.bits == 8 ? sizeof(gguf::BlockQ80) : sizeof(gguf::BlockQ40);
    const auto blocks = in_.data(layout_.groups * blockBytes);
    for (std::size_t group = 0; group < layout_.groups; ++group) {
      std::memcpy(scales + 2 * (group * kPanelRows + lane), &blocks[group * blockBytes], 2);
    }
  }

  void packSuperBlocks(std::size_t lane, std::uint8_t* scales) {
    const std::size_t count = layout_.groups / SuperScales::kGroups;
    const auto blocks = in_.data(count * sizeof(gguf::BlockQ4K));
    for (std::size_t i = 0; i < count; ++i) {
      gguf::BlockQ4K block;
      std::memcpy(&block, &blocks[i * sizeof(block)], sizeof(block));
      putSuperScales(block, lane, reinterpret_cast<SuperScales*>(scales)[i]);
    }
  }

  const PanelLayout& layout_;
  PackedReader& in_;
  Index row_ = 0;
  std::span<const float> scales_;
  std::span<const std::int32_t> zeroPoints_;
  std::span<const float> offsets_;
};

}  // namespace

bool PanelPart::append(const Source& source, const RowSink& check) {
  // The codec unpacks and checks the codes, while a second reader follows it for the parameters as they are stored.
  const auto parameters = source.open();
  const bool folded = layout_.scaling == Scaling::columns;
  if (folded && !fold_.adopt(layout_, *parameters)) return false;
  ParameterPacker packer(layout_, *parameters);
  std::size_t row = rows_;
  try {
    decodeRows(*makeCodec(source.scheme, source.shape), *source.open(),
               [&](std::span<const float> values, std::span<const std::int32_t> codes) {
                 check(values, codes);
                 const std::size_t lane = row % kPanelRows;
                 if (lane == 0) panels_.emplace_back(layout_);
                 interleave(codes, layout_.bias, layout_.bits, lane, panels_.back().bytes() + layout_.codesAt);
                 packer.packRow(lane, panels_.back().bytes());
                 if (folded) fold_.observe(values);
                 ++row;
               });
  } catch (...) {
    while (panels_.size() > ceilDiv(rows_, kPanelRows)) panels_.pop_back();
    throw;
  }
  rows_ = row;
  return true;
}

}  // namespace quantscope::matmul
