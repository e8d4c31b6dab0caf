#include "quantscope/matmul/part.hpp"

#include <algorithm>
#include <vector>

#include "quantscope/schemes/quantized.hpp"

namespace quantscope::matmul {

void decodeRows(Codec& codec, PackedReader& in, const RowSink& sink) {
  const std::size_t columns = toSize(codec.shape().columns());
  std::vector<float> rowValues(columns);
  std::vector<std::int32_t> rowCodes(columns);
  std::size_t filled = 0;
  decodeSlabs(codec, in, [&](const Slab& slab, std::span<const std::int32_t> codes) {
    for (std::size_t at = 0, count = 0; at < codes.size(); at += count) {
      count = std::min(columns - filled, codes.size() - at);
      if (count == columns) {
        sink(slab.values.subspan(at, count), codes.subspan(at, count));
        continue;
      }
      std::copy_n(&slab.values[at], count, &rowValues[filled]);
      std::copy_n(&codes[at], count, &rowCodes[filled]);
      filled = (filled + count) % columns;
      if (filled == 0) sink(rowValues, rowCodes);
    }
  });
}

}  // namespace quantscope::matmul
