#include "quantscope/schemes/stored/arrange.hpp"

#include <algorithm>
#include <vector>

#include "quantscope/error.hpp"

namespace quantscope {
namespace {

/// One side of a box of elements, with the bytes between neighbours as they are stored and as they are wanted.
struct Side {
  Index count;
  Index storedStep;
  Index outStep;
};

struct BoxCopier {
  std::size_t width;
  const FetchBytes* fetch;
  std::vector<std::uint8_t> window = std::vector<std::uint8_t>(kFetchBytes);

  void scatter(std::span<const Side> sides, const std::uint8_t* from, std::uint8_t* to) const {
    const Side side = sides.front();
    for (Index i = 0; i < side.count; ++i) {
      const std::uint8_t* source = from + (i * side.storedStep);
      std::uint8_t* target = to + (i * side.outStep);
      if (sides.size() > 1) {
        scatter(sides.subspan(1), source, target);
      } else {
        for (std::size_t byte = 0; byte < width; ++byte) target[byte] = source[byte];
      }
    }
  }

  /// Halves the box across its widest stride until what it spans fits the window.
  void copy(std::span<Side> sides, Index from, std::uint8_t* to) {
    Index spanned = width;
    for (const Side& side : sides) spanned += (side.count - 1) * side.storedStep;
    if (spanned <= window.size()) {
      (*fetch)(from, std::span(window).first(toSize(spanned)));
      scatter(sides, window.data(), to);
      return;
    }
    Side& widest = *std::ranges::max_element(sides, {}, [](const Side& s) { return s.count > 1 ? s.storedStep : 0; });
    const Index count = widest.count;
    const Index half = count / 2;
    widest.count = half;
    copy(sides, from, to);
    widest.count = count - half;
    copy(sides, from + (half * widest.storedStep), to + (half * widest.outStep));
    widest.count = count;
  }
};

void checkWidth(std::size_t width, std::size_t bytes) {
  if (width == 0 || width > kFetchBytes || bytes % width != 0) {
    fail(ErrorCode::invalidArgument, {bytes, " bytes are not whole elements of ", width});
  }
}

}  // namespace

void gatherStrided(std::span<const StridedAxis> axes, std::size_t width, const FetchBytes& fetch, Index first,
                   std::span<std::uint8_t> out) {
  checkWidth(width, out.size());
  Index size = 1;
  for (const StridedAxis& axis : axes) size *= axis.size;
  const Index end = first + (out.size() / width);
  if (axes.empty() || end > size) fail(ErrorCode::invalidArgument, {"There is no element ", end - 1, " to gather"});

  BoxCopier copier{.width = width, .fetch = &fetch};
  std::vector<Side> sides(axes.size());
  for (Index position = first; position < end;) {
    // The largest box that starts here. It takes in an axis only if it has the whole of those inside it.
    Index from = 0;
    Index inner = 1;
    Index taken = 1;
    for (std::size_t i = axes.size(); i-- > 0;) {
      const Index index = position / inner % axes[i].size;
      const Index count = taken == inner ? std::min(axes[i].size - index, (end - position) / inner) : 1;
      sides[i] = {.count = count, .storedStep = axes[i].stride * width, .outStep = inner * width};
      from += index * sides[i].storedStep;
      taken *= count;
      inner *= axes[i].size;
    }
    copier.copy(sides, from, &out[toSize((position - first) * width)]);
    position += taken;
  }
}

void swapBytes(std::size_t width, std::span<std::uint8_t> bytes) {
  checkWidth(width, bytes.size());
  for (std::size_t at = 0; at < bytes.size(); at += width) std::ranges::reverse(bytes.subspan(at, width));
}

}  // namespace quantscope
