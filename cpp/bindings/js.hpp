#pragma once

#include <emscripten/bind.h>
#include <emscripten/val.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "quantscope/shape.hpp"

// Moving values across the boundary. Bound functions take `val`s and numbers, never std::string: embind does not free
// a string argument when the call throws. TypeScript has already checked the type of every argument.
namespace quantscope::js {

using emscripten::val;

// A `val` with a TypeScript type, registered in js.cpp.
EMSCRIPTEN_DECLARE_VAL_TYPE(String);
EMSCRIPTEN_DECLARE_VAL_TYPE(Dims);
EMSCRIPTEN_DECLARE_VAL_TYPE(Bytes);
EMSCRIPTEN_DECLARE_VAL_TYPE(Floats);
EMSCRIPTEN_DECLARE_VAL_TYPE(Ints);

/// The length of an array that passes through in pieces. It may be 2^32 or more, and so may positions in it.
Index fullLengthOf(const val& array);

/// The length of an array that is copied in whole, or an out-of-memory error if it cannot be.
std::size_t lengthOf(const val& array);

/// A typed array over wasm memory. It is detached when memory grows, so use it at once.
template <class T>
val viewOf(std::span<T> items) {
  return val(emscripten::typed_memory_view(items.size(), items.data()));
}

/// Fills `into` from a typed array, from item `first` on.
template <class T>
void copyIn(const val& array, Index first, std::span<T> into) {
  const auto start = static_cast<double>(first);
  viewOf(into).template call<void>("set", array.call<val>("subarray", start, start + into.size()));
}

/// Writes into a typed array, from item `first` on.
template <class T>
void copyOut(std::span<T> from, const val& array, Index first) {
  array.call<void>("set", viewOf(from), static_cast<double>(first));
}

/// Room that is about to be overwritten. A vector would first be filled, one item at a time.
template <class T>
struct Scratch {
  explicit Scratch(std::size_t count) : owner(std::make_unique_for_overwrite<T[]>(count)), items(owner.get(), count) {}
  /// A copy of a typed array.
  explicit Scratch(const val& array) : Scratch(lengthOf(array)) { copyIn(array, 0, items); }

  std::unique_ptr<T[]> owner;
  std::span<T> items;
};

/// A copy of a typed array, or nothing for undefined.
template <class T>
std::vector<T> toVector(const val& array) {
  std::vector<T> items(array.isUndefined() ? 0 : lengthOf(array));
  if (!items.empty()) copyIn(array, 0, std::span(items));
  return items;
}

/// A new typed array that owns a copy of the items.
template <class Items>
val toTypedArray(const Items& items) {
  return viewOf(std::span(items)).template call<val>("slice");
}

Shape toShape(const val& dims);

/// Builds a plain object. Every number becomes a JavaScript number, 64-bit integers too.
class Object {
 public:
  Object& number(const char* key, double value);
  Object& text(const char* key, std::string_view value);
  Object& set(const char* key, const val& value);
  template <class T = val>
  [[nodiscard]] T as() const {
    return T(object_);
  }

 private:
  val object_ = val::object();
};

}  // namespace quantscope::js
