// Decoding the element types of model files.
#include "quantscope/schemes/elements.hpp"

#include "js.hpp"

namespace quantscope::js {
namespace {

void decodeInto(const String& dtype, const Bytes& bytes, double first, const Floats& out) {
  std::vector<float> values(lengthOf(out));
  decodeElements(dtype.as<std::string>(), toVector<std::uint8_t>(bytes), static_cast<Index>(first), values);
  copyOut(std::span(values), out, 0);
}

/// `layout` is the fields of Patches in order, and `scales` all the tensor's. `floats` must not be empty.
void scaleInPlace(const Dims& layout, const Floats& scales, double start, const Floats& floats) {
  const auto field = [&](int index) { return static_cast<Index>(layout[index].as<double>()); };
  const Patches patches{.columns = field(0), .period = field(1), .patchRows = field(2), .patchColumns = field(3)};
  const auto first = static_cast<Index>(start);
  std::vector<float> values = toVector<float>(floats);
  const Index base = patches.firstScaleAt(first);
  std::vector<float> needed(toSize(patches.firstScaleAt(first + values.size() - 1) + patches.across() - base));
  copyIn(scales, toSize(base), std::span(needed));
  applyScales(patches, needed, first, values);
  copyOut(std::span(values), floats, 0);
}

}  // namespace

EMSCRIPTEN_BINDINGS(elements) {
  emscripten::function("decodeElements", &decodeInto);
  emscripten::function("applyScales", &scaleInPlace);
}

}  // namespace quantscope::js
