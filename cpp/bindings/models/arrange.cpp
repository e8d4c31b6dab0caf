// Reordering what model files store.
#include "quantscope/schemes/stored/arrange.hpp"

#include "../js.hpp"

namespace quantscope::js {
namespace {

void gatherInto(const Dims& shape, const Dims& strides, std::size_t width, const Bytes& stored, double first,
                const Bytes& out) {
  std::vector<StridedAxis> axes(lengthOf(shape));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    axes[i] = {.size = static_cast<Index>(shape[i].as<double>()),
               .stride = static_cast<Index>(strides[i].as<double>())};
  }
  const Scratch<std::uint8_t> gathered(lengthOf(out));
  const auto fetch = [&](Index offset, std::span<std::uint8_t> window) { copyIn(stored, toSize(offset), window); };
  gatherStrided(axes, width, fetch, static_cast<Index>(first), gathered.items);
  copyOut(gathered.items, out, 0);
}

Bytes swapped(std::size_t width, const Bytes& bytes) {
  std::vector<std::uint8_t> copy = toVector<std::uint8_t>(bytes);
  swapBytes(width, copy);
  return Bytes(toTypedArray(copy));
}

}  // namespace

EMSCRIPTEN_BINDINGS(arrange) {
  emscripten::function("gatherStrided", &gatherInto);
  emscripten::function("swapBytes", &swapped);
}

}  // namespace quantscope::js
