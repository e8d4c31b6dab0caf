#include <cstring>

#include "quantscope/error.hpp"
#include "quantscope/matmul/panels/panel_part.hpp"
#include "quantscope/numeric/half.hpp"
#include "quantscope/schemes/gguf/layout.hpp"

namespace quantscope::matmul {
namespace {

using namespace kernels;

/// The bits of a scale or an offset in its stored type.
std::uint32_t storedBits(ScaleType type, float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (type == ScaleType::f32) return bits;
  if (type == ScaleType::f16 && fromF16(toF16(value)) == value) return toF16(value);
  if (type == ScaleType::bf16 && bits % 0x10000 == 0) return bits >> 16;
  if (type == ScaleType::e8m0 && (bits % (1U << 23) == 0 || bits == 1U << 22)) return bits >> 23;
  const std::string_view name = type == ScaleType::e8m0 ? "powers of two" : nameOf(static_cast<FloatType>(type));
  fail(ErrorCode::invalidData, {"The scheme stores scales and offsets as ", name, ", which cannot hold ", value});
}

void putFloats(ScaleType type, std::span<const float> values, std::size_t lane, std::uint8_t* lanes) {
  const std::size_t size = bytesOf(type);
  for (std::size_t group = 0; group < values.size(); ++group) {
    const std::uint32_t bits = storedBits(type, values[group]);
    std::memcpy(lanes + size * (group * kPanelRows + lane), &bits, size);
  }
}

/// Copies each row's parameters from a source into its lane of a panel.
class ParameterPacker {
 public:
  ParameterPacker(const PanelLayout& layout, PackedReader& in) : layout_(layout), in_(in) {}

  void packRow(std::size_t lane, std::uint8_t* panel) {
    if (layout_.scaling == Scaling::groups) packGroups(lane, panel);
    if (layout_.format->blocks != nullptr) packBlocks(*layout_.format->blocks, lane, panel);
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

  void packBlocks(const gguf::Layout& blocks, std::size_t lane, std::uint8_t* panel) {
    const SuperFormat& super = layout_.super;
    const std::size_t count = layout_.columns / blocks.blockValues();
    const std::size_t stride = blocks.superBlocks() ? super.bytes() : sizeof(Lanes<std::uint16_t>);
    const std::size_t minsAt = blocks.superBlocks() ? sizeof(Lanes<std::uint16_t>) : layout_.shiftsAt;
    const std::uint8_t* block = in_.data(count * blocks.blockBytes).data();
    for (std::size_t i = 0; i < count; ++i, block += blocks.blockBytes, panel += stride) {
      std::memcpy(panel + 2 * lane, block + blocks.dAt, 2);
      if (blocks.hasOffsets()) std::memcpy(panel + minsAt + 2 * lane, block + blocks.mAt, 2);
      if (!blocks.superBlocks()) continue;
      blocks.unpackMultipliers(block, fields_);
      for (std::size_t j = 0; j < super.multipliers(); ++j) super.put(panel, j, lane, fields_.multipliers[j]);
    }
  }

  const PanelLayout& layout_;
  PackedReader& in_;
  gguf::Fields fields_;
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
                 Lane(layout_.cells, layout_.bits, lane)
                     .put(codes, layout_.storedBias(), panels_.back().bytes() + layout_.codesAt);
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
