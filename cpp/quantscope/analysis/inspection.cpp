#include "quantscope/analysis/inspection.hpp"

#include <algorithm>

namespace quantscope {

Inspection inspect(const RoundTrip& trip, Index position) {
  const Index columns = trip.codec.shape().columns();
  const Index rowStart = position - position % columns;
  const Index runStart = position - position % columns % Inspection::kMostValues;
  const Index low = std::max(runStart, trip.slab.first);
  const Index high =
      std::min({runStart + Inspection::kMostValues, rowStart + columns, trip.slab.first + trip.slab.values.size()});

  Inspection result;
  result.position = position;
  result.grid = trip.codec.gridAt(position);
  const auto shares = [&](Index at) { return trip.codec.gridAt(at).group == result.grid.group; };
  // From the ends inward, since a grid can take long to build and the whole run usually shares one.
  Index from = low;
  Index to = high;
  while (!shares(from)) ++from;
  while (!shares(to - 1)) --to;
  const bool alone = to - from == 1;
  result.first = alone ? low : from;

  for (Index at = result.first; at < (alone ? high : to); ++at) {
    const Grid own = alone ? trip.codec.gridAt(at) : Grid{};
    const Grid& grid = alone ? own : result.grid;
    const auto i = static_cast<std::size_t>(at - trip.slab.first);
    const float value = trip.slab.values[i];
    // A GGUF block of zeros has scale 0.
    const float steps = grid.scale == 0 ? 0 : (value - grid.offset) / grid.scale;
    result.values.push_back(value);
    result.scales.push_back(grid.scale);
    result.scaled.push_back(steps + static_cast<float>(grid.zeroPoint));
    result.codes.push_back(trip.codes[i]);
    result.decoded.push_back(trip.decoded[i]);
    result.errors.push_back(trip.decoded[i] - value);
  }
  return result;
}

}  // namespace quantscope
