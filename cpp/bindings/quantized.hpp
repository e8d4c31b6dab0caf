#pragma once

#include "js.hpp"
#include "quantscope/schemes/codec.hpp"

namespace quantscope::js {

EMSCRIPTEN_DECLARE_VAL_TYPE(JsOptions);
EMSCRIPTEN_DECLARE_VAL_TYPE(JsPacked);

Scheme toScheme(const val& notation);
Options toOptions(const val& options);
/// Views of the arrays that are not empty. Any other call into wasm ends their life.
JsPacked viewsOf(const Packed& packed);

/// Reads the arrays of a JavaScript Quantized, copying in only what is asked for.
class Reader final : public PackedReader {
 public:
  explicit Reader(const val& packed);
  std::span<const std::uint8_t> data(std::size_t count) override { return data_.take(count); }
  std::span<const float> scales(std::size_t count) override { return scales_.take(count); }
  std::span<const std::int32_t> zeroPoints(std::size_t count) override { return zeroPoints_.take(count); }
  std::span<const float> offsets(std::size_t count) override { return offsets_.take(count); }
  std::span<const std::uint8_t> widths(std::size_t count) override { return widths_.take(count); }
  float globalScale() override { return globalScale_.as<float>(); }
  [[nodiscard]] Index unreadData() const override { return data_.length - data_.position; }
  [[nodiscard]] Sizes sizes() const override;

 private:
  template <class T>
  struct Array {
    Array(const val& packed, const char* key)
        : name(key), source(packed[key]), length(source.isUndefined() ? 0 : fullLengthOf(source)) {}

    std::span<const T> take(std::size_t count) {
      const Index first = advance(position, count, length, name);
      buffer.resize(count);
      if (count > 0) copyIn(source, first, std::span(buffer));
      return buffer;
    }

    const char* name;
    val source;
    Index length;
    Index position = 0;
    std::vector<T> buffer;
  };

  Array<std::uint8_t> data_;
  Array<float> scales_;
  Array<std::int32_t> zeroPoints_;
  Array<float> offsets_;
  Array<std::uint8_t> widths_;
  val globalScale_;
};

}  // namespace quantscope::js
