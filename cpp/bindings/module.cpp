// How a binary starts, and the one place where C++ exceptions become JavaScript values.
#include <emscripten/heap.h>

#include <new>
#include <stdexcept>

#include "js.hpp"
#include "quantscope/error.hpp"
#include "quantscope/kernels/path.hpp"

/// Takes the place of malloc. Embind copies every string that crosses the boundary into memory from malloc, from both
/// sides, and never checks for null. An exception object needs no such memory: the runtime has a reserve for it.
void* allocateOrThrow(std::size_t size) __asm__("malloc");
void* allocateOrThrow(std::size_t size) {
  void* memory = emscripten_builtin_malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

namespace quantscope::js {
namespace {

EMSCRIPTEN_DECLARE_VAL_TYPE(Action);
EMSCRIPTEN_DECLARE_VAL_TYPE(Failure);

/// It allocates nothing in wasm memory, which may be full.
Failure failure(ErrorCode code, const char* message) {
  return Object().set("code", val::u8string(codeName(code))).set("message", val::u8string(message)).as<Failure>();
}

/// Calls back into JavaScript. An exception from any binding that the action calls unwinds to here.
Failure attempt(const Action& action) {
  constexpr const char* kNoMemory = "Out of memory: the request does not fit in WebAssembly's 4 GiB";
  try {
    action();
    return Failure(val::undefined());
  } catch (const Error& error) {
    return failure(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return failure(ErrorCode::outOfMemory, kNoMemory);
  } catch (const std::length_error&) {
    return failure(ErrorCode::outOfMemory, kNoMemory);
  }
}

void useScalarKernels() { kernels::activePath = kernels::Path::scalar; }

}  // namespace

EMSCRIPTEN_BINDINGS(module) {
  emscripten::register_type<Action>("() => void");
  emscripten::register_type<Failure>("{ code: import('../errors.js').ErrorCode; message: string } | undefined");
  emscripten::function("attempt", &attempt);
  emscripten::function("useScalarKernels", &useScalarKernels);
}

}  // namespace quantscope::js
