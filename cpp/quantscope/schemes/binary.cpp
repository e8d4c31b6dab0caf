#include "quantscope/schemes/binary.hpp"

#include "quantscope/error.hpp"
#include "quantscope/schemes/grouped/grouping.hpp"

namespace quantscope {
namespace {

/// A slab is whole rows, or else a stretch that starts on a byte and has no padding before its end.
class BinaryCodec final : public Codec {
 public:
  BinaryCodec(const Scheme& scheme, const Shape& shape)
      : Codec(scheme, shape),
        line_(shape.columns() % 8 == 0 || shape.columns() >= shape.size() ? kSlabValues : toSize(shape.columns())) {}

  [[nodiscard]] Sizes sizes() const override {
    const Index bytes = shape().matrices() * shape().rows() * ceilDiv(shape().columns(), 8);
    return {.data = bytes, .padding = 8 * bytes - shape().size()};
  }
  [[nodiscard]] std::size_t slabValues() const override { return slabOf(line_, kSlabValues); }

  void encode(const Slab& slab, Packed& out) override {
    for (std::size_t start = 0; start < slab.values.size(); start += line_) {
      const std::size_t left = std::min(line_, slab.values.size() - start);
      const float* values = &slab.values[start];
      const std::span bytes = extend(out.data, (left + 7) / 8);
      for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = signsOf(values + 8 * i, left - 8 * i);
    }
  }

  void decode(Index first, PackedReader& in, std::span<float> values, std::span<std::int32_t> codes) override {
    const std::uint8_t* bytes =
        in.data(values.size() / line_ * ((line_ + 7) / 8) + (values.size() % line_ + 7) / 8).data();
    for (std::size_t start = 0; start < values.size(); start += line_) {
      const std::size_t count = std::min(line_, values.size() - start);
      std::int32_t* code = &codes[start];
      float* value = &values[start];
      for (std::size_t i = 0; i < count; ++i) {
        code[i] = bytes[i / 8] >> (7 - i % 8) & 1;
        value[i] = static_cast<float>(2 * code[i] - 1);
      }
      bytes += (count + 7) / 8;
      if (count % 8 == 0 || (bytes[-1] & 0xFF >> count % 8) == 0) continue;
      fail(ErrorCode::invalidData, {"The bits that pad row ", (first + start) / shape().columns(),
                                    " must be 0: the first value goes in the highest bit"});
    }
  }

  [[nodiscard]] Index levels() const override { return 2; }
  /// Only a value's sign is kept, so there is no range for it to lie outside.
  [[nodiscard]] Index countClipped(const Slab& /*slab*/) const override { return 0; }
  [[nodiscard]] Grid gridAt(Index /*position*/) const override {
    Grid grid{0, 1, 2, -1, 0, {}};
    const std::span levels = extend(grid.levels, 2);
    levels[0] = -1;
    levels[1] = 1;
    return grid;
  }

 private:
  std::size_t line_;  ///< The values after which a byte is padded.
};

}  // namespace

std::uint8_t signsOf(const float* values, std::size_t count) {
  unsigned byte = 0;
  for (std::size_t i = 0; i < 8 && i < count; ++i) byte |= static_cast<unsigned>(values[i] > 0) << (7 - i);
  return static_cast<std::uint8_t>(byte);
}

std::unique_ptr<Codec> makeBinaryCodec(const Scheme& scheme, const Shape& shape, const Options& /*options*/) {
  return std::make_unique<BinaryCodec>(scheme, shape);
}

}  // namespace quantscope
