#pragma once

#include <cstdint>
#include <string_view>

namespace quantscope {

/// A type that scales and offsets are stored in.
enum class FloatType : std::uint8_t { f32, f16, bf16 };

std::string_view nameOf(FloatType type);

/// The nearest value of the type, and the nearest that is not below or not above `x`. Each may be infinite.
float storeNearest(FloatType type, float x);
float storeUp(FloatType type, float x);
inline float storeDown(FloatType type, float x) { return -storeUp(type, -x); }

}  // namespace quantscope
