// The arithmetic of tensors that are views of others. Each call covers at least one value.
#include "../js.hpp"
#include "quantscope/schemes/stored/bit_fields.hpp"
#include "quantscope/schemes/stored/patches.hpp"

namespace quantscope::js {
namespace {

Index indexOf(double number) { return static_cast<Index>(number); }
Index field(const Dims& layout, int index) { return indexOf(layout[index].as<double>()); }

Dims toSpan(Index start, Index end) {
  const val span = val::array();
  span.call<void>("push", static_cast<double>(start), static_cast<double>(end));
  return Dims(span);
}

// A `layout` is the numbers of a Patches or a BitFields, in their order.
Patches toPatches(const Dims& layout) {
  return {field(layout, 0), field(layout, 1), field(layout, 2), field(layout, 3)};
}
BitFields toBitFields(const Dims& layout) {
  return {static_cast<BitFields::Order>(field(layout, 0)), static_cast<int>(field(layout, 1)), field(layout, 2),
          field(layout, 3)};
}

/// Which scales the values from `start` up to `end` need.
Dims scalesNeeded(const Dims& layout, double start, double end) {
  const Patches patches = toPatches(layout);
  return toSpan(patches.firstScaleAt(indexOf(start)), patches.endScaleAt(indexOf(end) - 1));
}

Dims bytesNeeded(const Dims& layout, double start, double end) {
  const BitFields fields = toBitFields(layout);
  return toSpan(fields.firstByteAt(indexOf(start)), fields.endByteAt(indexOf(end) - 1));
}

/// `scales` is those that scalesNeeded names.
void scaleInPlace(const Dims& layout, int operation, const Floats& scales, const Floats& groups, double first,
                  const Floats& floats) {
  const Scratch<float> indices(groups);
  const Scratch<float> values(floats);
  Patches patches = toPatches(layout);
  patches.groups = indices.items;
  applyScales(patches, Scratch<float>(scales).items, indexOf(first), values.items, static_cast<Operation>(operation));
  copyOut(values.items, floats, 0);
}

/// `bytes` is those that bytesNeeded names.
void unpackInto(const Dims& layout, const Bytes& bytes, const Floats& levels, double first, const Floats& out) {
  const Scratch<float> values(lengthOf(out));
  unpackFields(toBitFields(layout), Scratch<std::uint8_t>(bytes).items, Scratch<float>(levels).items, indexOf(first),
               values.items);
  copyOut(values.items, out, 0);
}

Bytes spread(const Dims& layout, const Bytes& codes, double rows, unsigned offset) {
  return Bytes(
      toTypedArray(spreadRows(toBitFields(layout), Scratch<std::uint8_t>(codes).items, indexOf(rows), offset)));
}

}  // namespace

EMSCRIPTEN_BINDINGS(views) {
  emscripten::function("scalesNeeded", &scalesNeeded);
  emscripten::function("bytesNeeded", &bytesNeeded);
  emscripten::function("applyScales", &scaleInPlace);
  emscripten::function("unpackFields", &unpackInto);
  emscripten::function("spreadRows", &spread);
}

}  // namespace quantscope::js
