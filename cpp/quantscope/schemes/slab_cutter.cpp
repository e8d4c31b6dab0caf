#include "quantscope/schemes/slab_cutter.hpp"

#include "quantscope/error.hpp"

namespace quantscope {

void SlabCutter::push(std::span<const float> values, const std::function<void(const Slab&)>& take) {
  if (position_ + partial_.size() + values.size() > total_) {
    fail(ErrorCode::invalidShape, {"The data is longer than the ", total_, " values that the shape holds"});
  }
  while (!values.empty()) {
    const auto length = static_cast<std::size_t>(std::min<Index>(slabValues_, total_ - position_));
    std::span<const float> piece = values.first(std::min(length - partial_.size(), values.size()));
    values = values.subspan(piece.size());
    if (piece.size() < length) {
      append(partial_, piece);
      if (partial_.size() < length) return;
      piece = partial_;
    }
    take({position_, piece});
    partial_.clear();
    position_ = (position_ + length) % total_;
  }
}

}  // namespace quantscope
