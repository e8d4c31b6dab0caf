#include "js.hpp"

namespace quantscope::js {

Index fullLengthOf(const val& array) { return static_cast<Index>(array["length"].as<double>()); }
std::size_t lengthOf(const val& array) { return toSize(fullLengthOf(array)); }

Shape toShape(const val& dims) {
  std::vector<Index> sizes(lengthOf(dims));
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) sizes[axis] = static_cast<Index>(dims[axis].as<double>());
  return sizes;
}

Object& Object::number(const char* key, double value) { return set(key, val(value)); }
Object& Object::text(const char* key, std::string_view value) { return set(key, val(std::string(value))); }

Object& Object::set(const char* key, const val& value) {
  object_.set(key, value);
  return *this;
}

EMSCRIPTEN_BINDINGS(js) {
  emscripten::register_type<String>("string");
  emscripten::register_type<Dims>("readonly number[]");
  emscripten::register_type<Bytes>("Uint8Array");
  emscripten::register_type<Floats>("Float32Array");
  emscripten::register_type<Ints>("Int32Array");
}

}  // namespace quantscope::js
