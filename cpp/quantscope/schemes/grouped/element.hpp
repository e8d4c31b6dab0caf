#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "quantscope/error.hpp"
#include "quantscope/kernels/codec/runs.hpp"
#include "quantscope/ranges/search.hpp"
#include "quantscope/schemes/codec.hpp"

namespace quantscope {

/// The parameters of one group.
struct Parameters {
  float scale = 1;
  std::int32_t zeroPoint = 0;
  float offset = 0;

  /// As the kernels take them, for any number of values.
  [[nodiscard]] kernels::Runs runs() const { return {SIZE_MAX, &scale, &zeroPoint, &offset}; }
};

/// How a family maps values to codes of a fixed width, given a group's parameters. The grouped codec adds the rest:
/// groups, range fitting, tiles and packing.
class Element : public Coverage {
 public:
  struct Traits {
    int bits = 0;
    bool isSigned = false;  ///< Whether codes are two's complement, and not bit patterns or unsigned.
    Index levels = 0;
    std::int32_t lowestCode = 0;  ///< The codes of the lowest and the highest finite value.
    std::int32_t highestCode = 0;
    std::optional<ScaleType> scales = std::nullopt;  ///< Empty if none are stored.
    bool zeroPoints = false;
    bool offsets = false;
    bool globalScale = false;
    bool coversRange = true;  ///< False if the grid may end short of the range that it was made for.
  };

  explicit Element(const Traits& traits) : traits_(traits) {}
  [[nodiscard]] const Traits& traits() const { return traits_; }
  [[nodiscard]] bool takesFixedParameters() const { return traits_.scales && bytesOf(*traits_.scales) > 1; }

  /// The parameters for a group of that range, as stored. An empty range counts as zeros.
  [[nodiscard]] virtual Parameters cover(const Range& range) const = 0;
  virtual void quantize(std::span<const float> values, const kernels::Runs& runs, std::int32_t* codes) const = 0;
  /// Whether quantizeToBytes() can stand for quantize() and packing.
  [[nodiscard]] virtual bool writesBytes() const { return false; }
  virtual void quantizeToBytes(std::span<const float> /*values*/, const kernels::Runs& /*runs*/,
                               std::uint8_t* /*bytes*/) const {}
  virtual void dequantize(std::span<const std::int32_t> codes, const kernels::Runs& runs, float* values) const = 0;

  /// Whether prime() must be given the whole tensor's range before anything is encoded.
  [[nodiscard]] virtual bool needsPriming() const { return false; }
  virtual void prime(const Range& /*whole*/, Scheme& /*inferred*/) {}
  /// Refuses values that the type cannot hold.
  virtual void check(const Shape& /*shape*/, const Slab& /*slab*/) const {}

  [[nodiscard]] bool symmetric() const override { return !traits_.zeroPoints && !traits_.offsets; }
  [[nodiscard]] Index levels() const override { return traits_.levels; }
  double squaredError(const Range& range, std::span<const float> values, std::span<const float> weights) override;

  /// The lowest and highest values that a group decodes to.
  [[nodiscard]] Range ends(const Parameters& parameters) const;
  [[nodiscard]] Grid grid(Index group, const Parameters& parameters) const;

  float globalScale = 1;  ///< Multiplies every group's scale.

 private:
  Traits traits_;
  std::vector<std::int32_t> codes_;
  std::vector<float> decoded_;
};

/// A positive scale or an offset at its stored type: a scale is rounded up and an offset down, so that nothing is
/// clipped. One that is too large for the type is an error.
float storeNarrow(FloatType type, float value, bool isScale);
inline float storeScale(FloatType type, float scale) {
  return type == FloatType::f32 ? scale : storeNarrow(type, scale, true);
}
inline float storeOffset(FloatType type, float offset) {
  return (type == FloatType::f32 ? offset : storeNarrow(type, offset, false)) + 0.0F;
}

/// span / steps, as ONNX computes it. It is 1 for no span, and is rounded up where it is too small to be accurate.
inline float stepOf(float span, float steps) {
  if (span <= 0) return 1;
  const float step = span / steps;
  const bool clips = step < std::numeric_limits<float>::min() && static_cast<double>(step) * steps < span;
  return clips ? step + std::numeric_limits<float>::denorm_min() : step;
}

/// Refuse parameters that no encoder writes. `first` is the number of the first group, for the message.
void checkScales(std::span<const float> scales, Index first, ErrorCode code);
void checkOffsets(std::span<const float> offsets, Index first, ErrorCode code);

}  // namespace quantscope
