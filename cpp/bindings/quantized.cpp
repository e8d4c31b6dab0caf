// Schemes, encoding, decoding, and parameters at their stored types.
#include "quantized.hpp"

#include "quantscope/kernels/codec/bits.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/schemes/encoder.hpp"
#include "quantscope/schemes/formats.hpp"
#include "quantscope/schemes/quantized.hpp"
#include "quantscope/schemes/scale_bytes.hpp"

namespace quantscope::js {

Scheme toScheme(const val& notation) { return parseScheme(notation.as<std::string>()); }

Options toOptions(const val& options) {
  Options read{toVector<float>(options["scale"]),
               toVector<std::int32_t>(options["zeroPoint"]),
               toVector<float>(options["offset"]),
               {},
               toVector<float>(options["importance"])};
  const std::vector<float> bounds = toVector<float>(options["range"]);
  for (std::size_t i = 0; i + 1 < bounds.size(); i += 2) read.range.push_back({bounds[i], bounds[i + 1]});
  return read;
}

JsPacked viewsOf(const Packed& packed) {
  Object views;
  views.set("data", viewOf(std::span(packed.data)));
  if (!packed.scales.empty()) views.set("scales", viewOf(std::span(packed.scales)));
  if (!packed.zeroPoints.empty()) views.set("zeroPoints", viewOf(std::span(packed.zeroPoints)));
  if (!packed.offsets.empty()) views.set("offsets", viewOf(std::span(packed.offsets)));
  if (!packed.widths.empty()) views.set("widths", viewOf(std::span(packed.widths)));
  if (packed.globalScale) views.number("globalScale", *packed.globalScale);
  return views.as<JsPacked>();
}

Reader::Reader(const val& packed)
    : data_(packed, "data"),
      scales_(packed, "scales"),
      zeroPoints_(packed, "zeroPoints"),
      offsets_(packed, "offsets"),
      widths_(packed, "widths"),
      globalScale_(packed["globalScale"]) {}

Sizes Reader::sizes() const {
  return {data_.length,    scales_.length, zeroPoints_.length,
          offsets_.length, widths_.length, !globalScale_.isUndefined()};
}

namespace {

EMSCRIPTEN_DECLARE_VAL_TYPE(JsLayout);
EMSCRIPTEN_DECLARE_VAL_TYPE(MaybeFloats);
EMSCRIPTEN_DECLARE_VAL_TYPE(MaybeInts);

JsLayout layoutOf(const Codec& codec) {
  const Sizes sizes = codec.sizes();
  const Scheme& scheme = codec.scheme();
  return Object()
      .text("scheme", toString(scheme))
      .number("bits", scheme.format->bits)
      .set("settled", val(isSettled(scheme)))
      .set("perColumn", val(scheme.axis == -1 || scheme.axis == codec.shape().rank() - 1))
      .number("padding", sizes.padding)
      .number("data", sizes.data)
      .number("scales", sizes.scales)
      .number("zeroPoints", sizes.zeroPoints)
      .number("offsets", sizes.offsets)
      .number("widths", sizes.widths)
      .set("globalScale", val(sizes.globalScale))
      .number("scaleType", static_cast<int>(sizes.scaleType))
      .number("parameterBytes", sizes.parameterBytes)
      .as<JsLayout>();
}

class EncoderJob final : public Job {
 public:
  EncoderJob(const String& scheme, const Dims& shape, const JsOptions& options)
      : encoder_(makeCodec(toScheme(scheme), toShape(shape), toOptions(options)), pending_,
                 [this](Codec& codec, const Slab& slab) { count(codec, slab); }) {}

  [[nodiscard]] bool done() const override { return encoder_.done(); }
  void push(std::span<const float> values) override { encoder_.push(values); }
  [[nodiscard]] bool surveying() const { return encoder_.codec().surveying(); }
  [[nodiscard]] JsLayout layout() const { return layoutOf(encoder_.codec()); }

  /// Counting takes a decoding of every slab, so it must be asked for, before the first value.
  void countClipped() { counting_ = true; }
  [[nodiscard]] double clipped() const { return static_cast<double>(clipped_); }

  /// Views of what was encoded since the last call.
  JsPacked drain() {
    JsPacked views = viewsOf(pending_);
    pending_.clear();
    uncounted_.reset();
    return views;
  }

 private:
  void count(Codec& codec, const Slab& slab) {
    if (!counting_) return;
    const Scratch<float> values(slab.values.size());
    const Scratch<std::int32_t> codes(slab.values.size());
    if (!uncounted_) uncounted_.emplace(pending_);
    codec.decode(slab.first, *uncounted_, values.items, codes.items);
    clipped_ += codec.countClipped(slab);
  }

  bool counting_ = false;
  Index clipped_ = 0;
  Packed pending_;
  std::optional<MemoryReader> uncounted_;
  Encoder encoder_;
};

String canonical(const String& scheme) { return String(val(toString(toScheme(scheme)))); }
String resolve(const String& scheme, const Dims& shape) {
  return String(val(toString(withFallback(toScheme(scheme), toShape(shape)))));
}
JsLayout layout(const String& scheme, const Dims& shape) {
  return layoutOf(*makeCodec(toScheme(scheme), toShape(shape)));
}
void checkLengths(const String& scheme, const Dims& shape, const JsPacked& packed) {
  checkSizes(*makeCodec(toScheme(scheme), toShape(shape)), Reader(packed));
}

/// With neither output, this only validates.
void decode(const String& scheme, const Dims& shape, const JsPacked& packed, const MaybeFloats& values,
            const MaybeInts& codes) {
  Reader reader(packed);
  decodeSlabs(*makeCodec(toScheme(scheme), toShape(shape)), reader,
              [&](const Slab& slab, std::span<const std::int32_t> slabCodes) {
                if (!values.isUndefined()) copyOut(slab.values, values, slab.first);
                if (!codes.isUndefined()) copyOut(slabCodes, codes, slab.first);
              });
}

Bytes packScales(const Floats& scales, int type) {
  return Bytes(toTypedArray(narrowScales(toVector<float>(scales), static_cast<ScaleType>(type))));
}
Floats unpackScales(const Bytes& bytes, int type) {
  return Floats(toTypedArray(widenScales(toVector<std::uint8_t>(bytes), static_cast<ScaleType>(type))));
}

Bytes packCodes(const Ints& array, int bits) {
  const auto codes = toVector<std::int32_t>(array);
  std::vector<std::uint8_t> bytes(ceilDiv(Index{codes.size()} * bits, 8));
  kernels::active<kernels::Bits>().pack(codes, bits, bytes.data());
  return Bytes(toTypedArray(bytes));
}

/// As many codes as the bytes hold.
Ints unpackCodes(const Bytes& array, int bits, bool isSigned) {
  const auto bytes = toVector<std::uint8_t>(array);
  std::vector<std::int32_t> codes(Index{bytes.size()} * 8 / bits);
  kernels::active<kernels::Bits>().unpack(bytes.data(), bits, isSigned, codes);
  return Ints(toTypedArray(codes));
}

}  // namespace

EMSCRIPTEN_BINDINGS(quantized) {
  using namespace emscripten;
  register_type<JsOptions>("import('../options.js').FixedOptions");
  register_type<JsPacked>("import('../types.js').Packed");
  register_type<JsLayout>("import('../schemes.js').Layout");
  register_type<MaybeFloats>("Float32Array | undefined");
  register_type<MaybeInts>("Int32Array | undefined");
  class_<EncoderJob, base<Job>>("EncoderJob")
      .constructor<const String&, const Dims&, const JsOptions&>()
      .function("surveying", &EncoderJob::surveying)
      .function("layout", &EncoderJob::layout)
      .function("countClipped", &EncoderJob::countClipped)
      .function("clipped", &EncoderJob::clipped)
      .function("drain", &EncoderJob::drain);
  function("canonical", &canonical);
  function("resolve", &resolve);
  function("layout", &layout);
  function("checkLengths", &checkLengths);
  function("decode", &decode);
  function("packScales", &packScales);
  function("unpackScales", &unpackScales);
  function("packCodes", &packCodes);
  function("unpackCodes", &unpackCodes);
}

}  // namespace quantscope::js
