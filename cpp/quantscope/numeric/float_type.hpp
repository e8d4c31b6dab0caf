#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace quantscope {

/// A type that scales and offsets are stored in.
enum class FloatType : std::uint8_t { f32, f16, bf16 };

/// The first three are FloatType's. The others take one byte: a power of two, and an FP8 value.
enum class ScaleType : std::uint8_t { f32, f16, bf16, e8m0, e4m3 };

constexpr int bytesOf(ScaleType type) { return type == ScaleType::f32 ? 4 : type <= ScaleType::bf16 ? 2 : 1; }

/// One of an array of little-endian scales or offsets.
float scaleAt(ScaleType type, const std::uint8_t* stored, std::size_t place);

std::string_view nameOf(FloatType type);

/// The nearest value of the type, and the nearest that is not below or not above `x`. Each may be infinite.
float storeNearest(FloatType type, float x);
float storeUp(FloatType type, float x);
inline float storeDown(FloatType type, float x) { return -storeUp(type, -x); }

}  // namespace quantscope
