#include "quantscope/schemes/stored/dtypes.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "quantscope/error.hpp"
#include "quantscope/kernels/codec/convert.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/numeric/minifloat.hpp"

namespace quantscope {
namespace {

using Bytes = std::span<const std::uint8_t>;

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// Each `unit` values take `bits`.
void checkLength(Bytes bytes, std::size_t count, Index bits, std::size_t unit = 1) {
  if (count % unit != 0 || Index{bytes.size()} * 8 != count / unit * bits) {
    fail(ErrorCode::invalidData, {bytes.size(), " bytes do not hold ", count, " values"});
  }
}

template <class T>
T load(Bytes bytes, std::size_t index) {
  T element;
  std::memcpy(&element, &bytes[index * sizeof(T)], sizeof(T));
  return element;
}

template <class T>
void cast(Bytes bytes, std::span<float> values) {
  checkLength(bytes, values.size(), 8 * sizeof(T));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(load<T>(bytes, i));
}

void narrow(Bytes bytes, Index first, std::span<float> values) {
  constexpr double kRoundsToInfinity = 0x1.ffffffp127;
  checkLength(bytes, values.size(), 64);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto value = load<double>(bytes, i);
    if (std::abs(value) >= kRoundsToInfinity && std::isfinite(value)) {
      fail(ErrorCode::overflow, {"The value at index ", first + i, " is ", value, ", which is too large for f32"});
    }
    values[i] = static_cast<float>(value);
  }
}

void lookUp(Bytes bytes, int bits, float (*valueOf)(int), std::span<float> values) {
  checkLength(bytes, values.size(), bits);
  std::array<float, 256> table{};
  for (int code = 0; code < 1 << bits; ++code) table[code] = valueOf(code);
  if (bits == 8) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = table[bytes[i]];
    return;
  }
  unsigned window = 0;
  int held = 0;
  auto next = bytes.begin();
  for (float& value : values) {
    if (held < bits) {
      window |= unsigned{*next++} << held;
      held += 8;
    }
    value = table[window & ((1U << bits) - 1)];
    window >>= bits;
    held -= bits;
  }
}

/// These types have a bias one larger than usual, no infinity, and NaN in the place of -0.
float fromFnuz(int exponentBits, int code) {
  return code == 128 ? kNan : Minifloat{exponentBits, 7 - exponentBits, 127}.decode(code) / 2;
}

float fromE8M0(int code) {
  return code == 255 ? kNan : code == 0 ? 0x1p-127F : std::bit_cast<float>(static_cast<std::uint32_t>(code) << 23);
}

struct NarrowType {
  std::string_view name;
  int bits;
  float (*valueOf)(int code);
};

constexpr auto kNarrowTypes = std::to_array<NarrowType>({
    {"BOOL", 8, [](int code) { return code != 0 ? 1.0F : 0.0F; }},
    {"U8", 8, [](int code) { return static_cast<float>(code); }},
    {"I8", 8, [](int code) { return static_cast<float>(code < 128 ? code : code - 256); }},
    {"F8_E4M3", 8, [](int code) { return kE4M3.decode(code); }},
    {"F8_E5M2", 8, [](int code) { return kE5M2.decode(code); }},
    {"F8_E4M3FNUZ", 8, [](int code) { return fromFnuz(4, code); }},
    {"F8_E5M2FNUZ", 8, [](int code) { return fromFnuz(5, code); }},
    {"F8_E8M0", 8, fromE8M0},
    {"F6_E2M3", 6, [](int code) { return kE2M3.decode(code); }},
    {"F6_E3M2", 6, [](int code) { return kE3M2.decode(code); }},
    {"F4", 4, [](int code) { return kE2M1.decode(code); }},
});

/// A block is a shared exponent and 16 bytes: the first 16 values in their low halves, the others in the high.
void decodeMxfp4(Bytes bytes, std::span<float> values) {
  checkLength(bytes, values.size(), Index{17} * 8, 32);
  std::array<float, 16> table{};
  for (int code = 0; code < 16; ++code) table[code] = kE2M1.decode(code) + 0.0F;  // llama.cpp has no -0.
  for (std::size_t block = 0; block < values.size() / 32; ++block) {
    const float scale = fromE8M0(bytes[block * 17]);
    for (std::size_t i = 0; i < 16; ++i) {
      const unsigned pair = bytes[(block * 17) + 1 + i];
      values[(block * 32) + i] = table[pair & 15U] * scale;
      values[(block * 32) + 16 + i] = table[pair >> 4] * scale;
    }
  }
}

void widen(Bytes bytes, bool brain, std::span<float> values) {
  checkLength(bytes, values.size(), 16);
  const auto& convert = kernels::active<kernels::Convert>();
  (brain ? convert.decodeBf16 : convert.decodeF16)(bytes.data(), values);
}

}  // namespace

void decodeElements(std::string_view dtype, Bytes bytes, Index first, std::span<float> values) {
  for (const NarrowType& type : kNarrowTypes) {
    if (type.name == dtype) return lookUp(bytes, type.bits, type.valueOf, values);
  }
  if (dtype == "F16" || dtype == "BF16") return widen(bytes, dtype == "BF16", values);
  if (dtype == "F32") return cast<float>(bytes, values);
  if (dtype == "F64") return narrow(bytes, first, values);
  if (dtype == "I16") return cast<std::int16_t>(bytes, values);
  if (dtype == "U16") return cast<std::uint16_t>(bytes, values);
  if (dtype == "I32") return cast<std::int32_t>(bytes, values);
  if (dtype == "U32") return cast<std::uint32_t>(bytes, values);
  if (dtype == "I64") return cast<std::int64_t>(bytes, values);
  if (dtype == "U64") return cast<std::uint64_t>(bytes, values);
  if (dtype == "MXFP4") return decodeMxfp4(bytes, values);
  fail(ErrorCode::invalidArgument, {"Unknown dtype ", dtype});
}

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
