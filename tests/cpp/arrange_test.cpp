#include "quantscope/schemes/stored/arrange.hpp"

#include <algorithm>
#include <catch2/catch.hpp>
#include <vector>

#include "quantscope/error.hpp"

using namespace quantscope;

namespace {

using Axes = std::vector<StridedAxis>;
using Bytes = std::vector<std::uint8_t>;

std::uint8_t byteAt(Index offset) { return static_cast<std::uint8_t>((offset * 2654435761U) >> 13); }

Index placeOf(const Axes& axes, Index position) {
  Index place = 0;
  for (std::size_t i = axes.size(); i-- > 0;) {
    place += position % axes[i].size * axes[i].stride;
    position /= axes[i].size;
  }
  return place;
}

}  // namespace

TEST_CASE("Any run of a strided tensor is gathered, from within its stored bytes") {
  const Axes axes =
      GENERATE(Axes{{5, 3}}, Axes{{70, 1}, {90, 70}}, Axes{{3, 1}, {4, 3}, {5, 12}}, Axes{{4, 0}, {1, 99}, {6, 2}},
               Axes{{3, 5000}, {2, 1}, {7, 20000}}, Axes{{9, 1}, {4, 1}}, Axes{{2, Index{1} << 33}, {3, 1}});
  const std::size_t width = GENERATE(1, 2, 8);
  Index size = 1;
  for (const StridedAxis& axis : axes) size *= axis.size;
  const Index stored = (placeOf(axes, size - 1) + 1) * width;
  for (const Index first : {Index{0}, Index{1}, size / 3, size - 1}) {
    for (const Index end : {first, first + 1, (first + size + 1) / 2, size}) {
      Index fetches = 0;
      bool inside = true;
      const auto fetch = [&](Index offset, std::span<std::uint8_t> window) {
        ++fetches;
        inside = inside && window.size() <= kFetchBytes && offset + window.size() <= stored;
        for (std::uint8_t& byte : window) byte = byteAt(offset++);
      };
      Bytes expected;
      for (Index i = first * width; i < end * width; ++i) {
        expected.push_back(byteAt((placeOf(axes, i / width) * width) + (i % width)));
      }
      Bytes out(expected.size());
      gatherStrided(axes, width, fetch, first, out);
      CHECK(out == expected);
      CHECK(inside);
      CHECK(fetches <= end - first);
    }
  }
}

TEST_CASE("Gathering refuses positions past the end, and parts of elements") {
  Bytes out(8);
  const auto fetch = [](Index, std::span<std::uint8_t>) {};
  CHECK_THROWS_AS(gatherStrided(Axes{{3, 1}}, 4, fetch, 2, out), Error);
  CHECK_THROWS_AS(gatherStrided(Axes{{3, 1}}, 3, fetch, 0, out), Error);
}

TEST_CASE("Bytes are swapped within each element") {
  Bytes bytes{1, 2, 3, 4, 5, 6, 7, 8};
  swapBytes(4, bytes);
  CHECK(bytes == Bytes{4, 3, 2, 1, 8, 7, 6, 5});
  swapBytes(1, bytes);
  CHECK(bytes == Bytes{4, 3, 2, 1, 8, 7, 6, 5});
  CHECK_THROWS_AS(swapBytes(3, bytes), Error);
}
