// Decoding what model files store.
#include "quantscope/schemes/stored/dtypes.hpp"

#include "../quantized.hpp"
#include "quantscope/schemes/formats.hpp"
#include "quantscope/schemes/quantized.hpp"

namespace quantscope::js {
namespace {

void decodeInto(const String& dtype, const Bytes& bytes, double first, const Floats& out) {
  const Scratch<std::uint8_t> stored(bytes);
  const Scratch<float> values(lengthOf(out));
  decodeElements(dtype.as<std::string>(), stored.items, static_cast<Index>(first), values.items);
  copyOut(values.items, out, 0);
}

/// Decodes a Quantized a slab at a time, so that its values are never all in memory.
class SlabDecoder {
 public:
  SlabDecoder(const String& scheme, const Dims& shape, const JsPacked& packed)
      : codec_(makeCodec(toScheme(scheme), toShape(shape))), reader_(packed) {
    checkSizes(*codec_, reader_);
  }

  /// A copy of the next slab, of which there must be one.
  Floats next() {
    std::vector<float> values(std::min<Index>(codec_->slabValues(), codec_->shape().size() - first_));
    std::vector<std::int32_t> codes(values.size());
    codec_->decode(first_, reader_, values, codes);
    first_ += values.size();
    return Floats(toTypedArray(values));
  }

 private:
  std::unique_ptr<Codec> codec_;
  Reader reader_;
  Index first_ = 0;
};

}  // namespace

EMSCRIPTEN_BINDINGS(dtypes) {
  emscripten::function("decodeElements", &decodeInto);
  emscripten::class_<SlabDecoder>("SlabDecoder")
      .constructor<const String&, const Dims&, const JsPacked&>()
      .function("next", &SlabDecoder::next);
}

}  // namespace quantscope::js
