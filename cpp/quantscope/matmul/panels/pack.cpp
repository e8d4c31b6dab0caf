#include "quantscope/matmul/panels/pack.hpp"

#include <cstring>

#include "quantscope/error.hpp"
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

void putFloat(ScaleType type, float value, std::size_t place, std::uint8_t* lanes) {
  const std::uint32_t bits = storedBits(type, value);
  std::memcpy(lanes + place * bytesOf(type), &bits, bytesOf(type));
}

/// How far apart the parameters of a row's GGUF blocks lie, and how far each block's m lies from its d.
std::array<std::size_t, 2> blockPlaces(const PanelLayout& layout) {
  constexpr std::size_t kHalves = sizeof(Lanes<std::uint16_t>);
  if (layout.scaling == Scaling::superBlocks) return {layout.super.bytes(), kHalves};
  return {kHalves, layout.shiftsAt};
}

}  // namespace

PanelStore::PanelStore(const Row& first, const PanelLayout& layout)
    : Store(first, kPanelRows, layout.bytes), layout_(layout) {
  if (layout.scaling == Scaling::columns) fold_.adopt(layout, first.packed);
  bytes_ += fold_.bytes();
}

void PanelStore::pack(const Row& row, Panel& memory, std::size_t lane) {
  std::uint8_t* panel = memory.bytes();
  const Packed& packed = row.packed;
  Lane(layout_.cells, layout_.bits, lane).put(row.codes, layout_.storedBias(), panel + layout_.codesAt);
  std::fill(panel + layout_.factorsAt, panel + layout_.bytes, RunFactors::kUnknown);
  if (!row.isBlank) fold_.observe(row.values);
  for (std::size_t group = 0; layout_.scaling == Scaling::groups && group < layout_.groups; ++group) {
    const std::size_t place = group * kPanelRows + lane;
    std::uint8_t* shifts = panel + layout_.shiftsAt;
    putFloat(layout_.scaleType, packed.scales[group], place, panel);
    if (layout_.mode == Mode::minmax) putFloat(layout_.scaleType, packed.offsets[group], place, shifts);
    if (layout_.mode == Mode::affine)
      shifts[place] = static_cast<std::uint8_t>(packed.zeroPoints[group] - layout_.bias);
  }
  const gguf::Layout* blocks = layout_.format->blocks;
  const auto [stride, minsAt] = blockPlaces(layout_);
  gguf::Fields fields;
  for (std::size_t at = 0; at < packed.data.size(); at += blocks->blockBytes, panel += stride) {
    const std::uint8_t* block = &packed.data[at];
    std::memcpy(panel + 2 * lane, block + blocks->dAt, 2);
    if (blocks->hasOffsets()) std::memcpy(panel + minsAt + 2 * lane, block + blocks->mAt, 2);
    if (blocks->superBlocks()) blocks->unpackMultipliers(block, fields);
    for (std::size_t i = 0; i < layout_.super.multipliers(); ++i)
      layout_.super.put(panel, i, lane, fields.multipliers[i]);
  }
}

void PanelStore::unpack(const std::uint8_t* panel, std::size_t lane, Row& row) const {
  Packed& packed = row.packed;
  const Lane cells(layout_.cells, layout_.bits, lane);
  const int spare = 32 - layout_.bits;
  const int bias = layout_.storedBias();
  const bool isSigned = layout_.format->isSigned;
  std::size_t column = 0;
  for (std::int32_t& code : row.codes) {
    const std::uint32_t atTop = (cells.at(panel + layout_.codesAt, column++) - bias) << spare;
    code = isSigned ? static_cast<std::int32_t>(atTop) >> spare : static_cast<std::int32_t>(atTop >> spare);
  }
  for (std::size_t group = 0; layout_.scaling == Scaling::groups && group < layout_.groups; ++group) {
    const std::size_t place = group * kPanelRows + lane;
    const std::uint8_t* shifts = panel + layout_.shiftsAt;
    packed.scales[group] = scaleAt(layout_.scaleType, panel, place);
    if (layout_.mode == Mode::minmax) packed.offsets[group] = scaleAt(layout_.scaleType, shifts, place);
    if (layout_.mode == Mode::affine) packed.zeroPoints[group] = static_cast<std::int8_t>(shifts[place]) + layout_.bias;
  }
  const gguf::Layout* blocks = layout_.format->blocks;
  const auto [stride, minsAt] = blockPlaces(layout_);
  const std::int32_t* code = row.codes.data();
  gguf::Fields fields;
  for (std::size_t at = 0; at < packed.data.size(); at += blocks->blockBytes, panel += stride) {
    std::memcpy(fields.d.data(), panel + 2 * lane, 2);
    if (blocks->hasOffsets()) std::memcpy(fields.m.data(), panel + minsAt + 2 * lane, 2);
    for (std::size_t i = 0; i < layout_.super.multipliers(); ++i) {
      fields.multipliers[i] = static_cast<std::int8_t>(layout_.super.get(panel, i, lane));
    }
    for (std::size_t i = 0; i < blocks->blockValues(); ++i) fields.codes[i] = static_cast<std::int8_t>(*code++);
    std::memset(&packed.data[at], 0, blocks->blockBytes);
    blocks->pack(fields, 1, &packed.data[at]);
  }
}

void PanelStore::multiplyAsGiven(const Selection& rows, Rows<const float> x, Results<float> out) const {
  PanelPart(layout_, fold_, rows.panels, rows.count).multiply(x, out, rows.wanted);
}

void PanelStore::multiplyExact(const IntRows& a, Results<std::int32_t> out) const {
  PanelPart(layout_, fold_, panels(), rows()).multiplyExact(a, out);
}

Store::Accuracy PanelStore::accuracy() const {
  // Against nibbles, each of 32 activations is off by at most 1/254 of their peak, and √32 / 254 is 0.0223.
  const bool coarse = layout_.cells == Cells::pairs && layout_.bits == 4;
  return {coarse ? 0.023 : kFineError, fold_.reach(layout_.bits)};
}

}  // namespace quantscope::matmul
