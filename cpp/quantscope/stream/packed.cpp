#include "quantscope/stream/packed.hpp"

#include <algorithm>

#include "quantscope/error.hpp"

namespace quantscope {

void Packed::clear() {
  data.clear();
  scales.clear();
  zeroPoints.clear();
  offsets.clear();
  widths.clear();
  globalScale.reset();
}

Index PackedReader::advance(Index& position, std::size_t count, Index length, const char* array) {
  if (count > length - position) {
    fail(ErrorCode::invalidData, {array, " holds ", length, " items, too few for the scheme and the shape"});
  }
  position += count;
  return position - count;
}

Sizes MemoryReader::sizes() const {
  return {.data = packed_.data.size(),
          .scales = packed_.scales.size(),
          .zeroPoints = packed_.zeroPoints.size(),
          .offsets = packed_.offsets.size(),
          .widths = packed_.widths.size(),
          .globalScale = packed_.globalScale.has_value()};
}

void append(std::vector<std::uint8_t>& array, std::span<const std::uint8_t> more) {
  std::ranges::copy(more, extend(array, more.size()).begin());
}

// Flattened, or the linker may choose another file's slow copy of insert.
[[gnu::flatten]] std::span<std::uint8_t> extend(std::vector<std::uint8_t>& array, std::size_t count) {
  array.insert(array.end(), count, 0);
  return std::span(array).last(count);
}

}  // namespace quantscope
