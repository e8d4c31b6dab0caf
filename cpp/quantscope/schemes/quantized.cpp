#include "quantscope/schemes/quantized.hpp"

#include "quantscope/error.hpp"
#include "quantscope/schemes/encoder.hpp"
#include "quantscope/schemes/formats.hpp"

namespace quantscope {
namespace {

void decodeAll(const Quantized& quantized,
               const std::function<void(const Slab&, std::span<const std::int32_t>)>& sink) {
  MemoryReader reader(quantized.packed);
  decodeSlabs(*makeCodec(quantized.scheme, quantized.shape), reader, sink);
}

}  // namespace

Quantized quantize(std::span<const float> values, const Shape& shape, const Scheme& scheme, const Options& options) {
  if (values.size() != shape.size()) {
    fail(ErrorCode::invalidShape,
         {"shape ", shape.toString(), " holds ", shape.size(), " values, but the data has ", values.size()});
  }
  Packed packed;
  Encoder encoder(makeCodec(scheme, shape, options), packed, [](Codec&, const Slab&) {});
  encoder.run(values);
  return {encoder.codec().scheme(), shape, std::move(packed)};
}

std::vector<float> dequantize(const Quantized& quantized) {
  std::vector<float> values;
  decodeAll(quantized, [&](const Slab& slab, std::span<const std::int32_t>) { append(values, slab.values); });
  return values;
}

std::vector<std::int32_t> codesOf(const Quantized& quantized) {
  std::vector<std::int32_t> all;
  decodeAll(quantized, [&](const Slab&, std::span<const std::int32_t> codes) { append(all, codes); });
  return all;
}

void checkSizes(const Codec& codec, const PackedReader& in) {
  const Sizes wanted = codec.sizes();
  const Sizes given = in.sizes();
  const auto check = [&](const char* array, Index has, Index needs) {
    if (has == needs) return;
    fail(ErrorCode::invalidData, {array, " holds ", has, " items, but ", toString(codec.scheme()), " with shape ",
                                  codec.shape().toString(), " needs ", needs});
  };
  check("data", given.data, wanted.widths > 0 ? std::max(given.data, wanted.data) : wanted.data);
  check("scales", given.scales, wanted.scales);
  check("zeroPoints", given.zeroPoints, wanted.zeroPoints);
  check("offsets", given.offsets, wanted.offsets);
  check("widths", given.widths, wanted.widths);
  check("globalScale", given.globalScale ? 1 : 0, wanted.globalScale ? 1 : 0);
}

void decodeSlabs(Codec& codec, PackedReader& in,
                 const std::function<void(const Slab&, std::span<const std::int32_t>)>& sink) {
  checkSizes(codec, in);
  const Index total = codec.shape().size();
  std::vector<float> values(std::min<Index>(codec.slabValues(), total));
  std::vector<std::int32_t> codes(values.size());
  Index first = 0;
  do {
    values.resize(std::min<Index>(values.size(), total - first));
    codes.resize(values.size());
    codec.decode(first, in, values, codes);
    sink({first, values}, codes);
    first += values.size();
  } while (first < total);
}

}  // namespace quantscope
