#include <emscripten/bind.h>

namespace {

int twice(int value) { return 2 * value; }

}  // namespace

EMSCRIPTEN_BINDINGS(trial) { emscripten::function("twice", &twice); }
