#include "quantscope/network/schedule.hpp"

#include <algorithm>

#include "quantscope/error.hpp"

namespace quantscope::network {

void Schedule::then(std::function<void()> work) {
  with({}, 0, [work = std::move(work)](const Matrix&) { work(); });
}

void Schedule::with(Slice slice, double cost, std::function<void(const Matrix&)> work) {
  steps_.push_back({std::move(slice), cost, std::move(work)});
  cost_ += cost;
}

void Schedule::finishStep() {
  steps_.front().work(weights_);
  spent_ += steps_.front().cost;
  steps_.pop_front();
  filled_ = 0;
}

const Slice* Schedule::advance() {
  while (!done() && steps_.front().slice.rows == 0) finishStep();
  return done() ? nullptr : &steps_.front().slice;
}

void Schedule::push(std::span<const float> values) {
  const Slice& slice = steps_.front().slice;
  weights_.resize(slice.rows, slice.columns);
  const std::span room = weights_.all().subspan(filled_);
  if (values.size() > room.size()) fail(ErrorCode::invalidShape, {"Too many values for ", slice.name});
  std::ranges::copy(values, room.begin());
  filled_ += values.size();
  if (values.size() == room.size()) finishStep();
}

}  // namespace quantscope::network
