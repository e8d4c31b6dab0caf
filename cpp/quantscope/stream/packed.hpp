#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "quantscope/numeric/float_type.hpp"
#include "quantscope/shape.hpp"

namespace quantscope {

/// The arrays of an encoded tensor, or the piece of them that one slab adds. Scales and offsets hold values that their
/// stored type can represent.
struct Packed {
  std::vector<std::uint8_t> data;
  std::vector<float> scales;
  std::vector<std::int32_t> zeroPoints;
  std::vector<float> offsets;
  std::vector<std::uint8_t> widths;
  std::optional<float> globalScale;

  /// Empties the arrays and keeps their capacity.
  void clear();
};

/// How long each array of a whole encoded tensor is.
struct Sizes {
  Index data = 0;  ///< The least it can be, where there are widths.
  Index scales = 0;
  Index zeroPoints = 0;
  Index offsets = 0;
  Index widths = 0;
  bool globalScale = false;
  ScaleType scaleType = ScaleType::f32;  ///< Of the offsets too.
  Index parameterBytes = 0;              ///< What all but `data` take, at their stored types.
  Index padding = 0;                     ///< Codes in `data` that stand for no value.
};

/// Hands out an encoded tensor's arrays from front to back, so that they need not be in this memory all at once.
/// A span is valid until the next request for the same array. Asking for more than is left is an error.
class PackedReader {
 public:
  virtual ~PackedReader() = default;
  virtual std::span<const std::uint8_t> data(std::size_t count) = 0;
  virtual std::span<const float> scales(std::size_t count) = 0;
  virtual std::span<const std::int32_t> zeroPoints(std::size_t count) = 0;
  virtual std::span<const float> offsets(std::size_t count) = 0;
  virtual std::span<const std::uint8_t> widths(std::size_t count) = 0;
  virtual float globalScale() = 0;
  [[nodiscard]] virtual Index unreadData() const = 0;
  /// The full length of each array.
  [[nodiscard]] virtual Sizes sizes() const = 0;

 protected:
  /// Moves `position` on by `count` within an array of `length`, and returns where it was.
  static Index advance(Index& position, std::size_t count, Index length, const char* array);
};

/// Reads a Packed, which must outlive it.
class MemoryReader final : public PackedReader {
 public:
  explicit MemoryReader(const Packed& packed) : packed_(packed) {}
  std::span<const std::uint8_t> data(std::size_t count) override { return take(packed_.data, data_, count, "data"); }
  std::span<const float> scales(std::size_t count) override { return take(packed_.scales, scales_, count, "scales"); }
  std::span<const std::int32_t> zeroPoints(std::size_t count) override {
    return take(packed_.zeroPoints, zeroPoints_, count, "zeroPoints");
  }
  std::span<const float> offsets(std::size_t count) override {
    return take(packed_.offsets, offsets_, count, "offsets");
  }
  std::span<const std::uint8_t> widths(std::size_t count) override {
    return take(packed_.widths, widths_, count, "widths");
  }
  float globalScale() override { return packed_.globalScale.value_or(0); }
  [[nodiscard]] Index unreadData() const override { return packed_.data.size() - data_; }
  [[nodiscard]] Sizes sizes() const override;

 private:
  template <class T>
  static std::span<const T> take(const std::vector<T>& array, Index& position, std::size_t count, const char* name) {
    return std::span(array).subspan(static_cast<std::size_t>(advance(position, count, array.size(), name)), count);
  }

  const Packed& packed_;
  Index data_ = 0;
  Index scales_ = 0;
  Index zeroPoints_ = 0;
  Index offsets_ = 0;
  Index widths_ = 0;
};

template <class T>
void append(std::vector<T>& array, std::type_identity_t<std::span<const T>> more) {
  array.insert(array.end(), more.begin(), more.end());
}

/// Lengthens an array by `count` zeros and returns the new part.
template <class T>
std::span<T> extend(std::vector<T>& array, std::size_t count) {
  array.resize(array.size() + count);
  return std::span(array).last(count);
}

// Compiled for size, a vector copies and fills one item at a time. These two carry the bulk, so they are built for
// speed.
void append(std::vector<std::uint8_t>& array, std::span<const std::uint8_t> more);
std::span<std::uint8_t> extend(std::vector<std::uint8_t>& array, std::size_t count);

}  // namespace quantscope
