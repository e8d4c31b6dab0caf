// How a binary starts, and the one place where C++ exceptions become JavaScript values.
#include <new>
#include <stdexcept>

#include "js.hpp"
#include "quantscope/error.hpp"
#include "quantscope/kernels/matmul/install_relaxed.hpp"
#include "quantscope/kernels/path.hpp"

namespace quantscope::js {
namespace {

EMSCRIPTEN_DECLARE_VAL_TYPE(Action);
EMSCRIPTEN_DECLARE_VAL_TYPE(Failure);

Failure failure(ErrorCode code, const char* message) {
  return Object().text("code", codeName(code)).text("message", message).as<Failure>();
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
#ifdef QUANTSCOPE_RELAXED
  kernels::installRelaxed();
#endif
  emscripten::register_type<Action>("() => void");
  emscripten::register_type<Failure>("{ code: import('../errors.js').ErrorCode; message: string } | undefined");
  emscripten::function("attempt", &attempt);
  emscripten::function("useScalarKernels", &useScalarKernels);
}

}  // namespace quantscope::js
