// What the Matmul view says about a product.
#include "quantscope/analysis/difference.hpp"

#include "../quantized.hpp"
#include "quantscope/matmul/panels/layout.hpp"

namespace quantscope::js {
namespace {

constexpr std::size_t kMostPoints = 128;

val difference(const Floats& reference, const Floats& other, std::size_t columns) {
  const Difference found = differenceOf(toVector<float>(reference), toVector<float>(other), columns, kMostPoints);
  Object out;
  out.number("maxError", found.maxError)
      .number("rmse", found.rmse)
      .number("columnStep", found.columnStep)
      .set("byColumn", toTypedArray(found.byColumn));
  if (found.sqnrDb) out.number("sqnrDb", *found.sqnrDb);
  return out.as();
}

bool hasIntegerKernel(const String& scheme, std::size_t columns) {
  const auto layout = matmul::panelLayout(toScheme(scheme), columns);
  return layout && layout->bits < 32;
}

}  // namespace

EMSCRIPTEN_BINDINGS(difference) {
  emscripten::function("difference", &difference);
  emscripten::function("hasIntegerKernel", &hasIntegerKernel);
}

}  // namespace quantscope::js
