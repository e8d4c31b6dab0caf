// The format table, which the build writes out as a module for TypeScript, and the traits that depend on a scheme's
// keys.
#include "../quantized.hpp"
#include "quantscope/schemes/stored/dtypes.hpp"

namespace quantscope::js {
namespace {

val toFormatRow(const Format& format) {
  return Object()
      .text("name", format.name)
      .text("family", format.family)
      .number("bits", format.bits)
      .text("keys", format.keys)
      .number("rowMultiple", format.rowMultiple)
      .text("fallback", format.fallback)
      .text("summary", format.summary)
      .set("signed", val(format.isSigned))
      .set("searches", val(format.searches))
      .set("rowsIndependent", val(format.rowsIndependent))
      .as();
}

val toStoredType(const Format& format) {
  const Storage& storage = format.storage;
  Object out;
  out.text("name", storage.dtype)
      .text("family", format.family)
      .number("blockValues", storage.blockValues)
      .number("blockBytes", storage.blockBytes)
      .set("decodes", val(storage.decode != nullptr || format.encodes()));
  if (format.encodes()) out.text("format", format.name);
  if (storage.ggmlId >= 0) out.number("ggmlId", storage.ggmlId);
  if (storage.ggufFileType >= 0) out.number("ggufFileType", storage.ggufFileType);
  return out.as();
}

val formatTable() {
  const val schemes = val::array();
  const val storedTypes = val::array();
  for (const std::span<const Format> rows : {formats(), decodeOnlyFormats()}) {
    for (const Format& format : rows) {
      if (format.encodes()) schemes.call<void>("push", toFormatRow(format));
      if (!format.storage.dtype.empty()) storedTypes.call<void>("push", toStoredType(format));
    }
  }
  return Object().set("formats", schemes).set("storedTypes", storedTypes).as();
}

bool schemeHasGrids(const String& scheme) { return hasGrids(toScheme(scheme)); }

}  // namespace

EMSCRIPTEN_BINDINGS(formats) {
  emscripten::function("formatTable", &formatTable);
  emscripten::function("hasGrids", &schemeHasGrids);
}

}  // namespace quantscope::js
