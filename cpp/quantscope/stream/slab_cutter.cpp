#include "quantscope/stream/slab_cutter.hpp"

#include "quantscope/error.hpp"

namespace quantscope {

void SlabCutter::push(std::span<const float> values, const std::function<void(const Slab&)>& take) {
  if (position_ + held_ + values.size() > total_) {
    fail(ErrorCode::invalidShape, {"The data is longer than the ", total_, " values that the shape holds"});
  }
  while (!values.empty()) {
    const auto length = static_cast<std::size_t>(std::min<Index>(slabValues_, total_ - position_));
    std::span<const float> piece = values.first(std::min(length - held_, values.size()));
    values = values.subspan(piece.size());
    if (piece.size() < length) {
      partial_.resize(std::max(partial_.size(), length));
      std::ranges::copy(piece, &partial_[held_]);
      held_ += piece.size();
      if (held_ < length) return;
      piece = std::span(partial_).first(length);
    }
    take({position_, piece});
    held_ = 0;
    position_ = (position_ + length) % total_;
  }
}

}  // namespace quantscope
