#pragma once

#include <deque>
#include <functional>
#include <string>

#include "quantscope/matmul/dense/matrix.hpp"
#include "quantscope/stream/job.hpp"

namespace quantscope::network {

/// Some rows of one model's tensor.
struct Slice {
  std::size_t model = 0;
  std::string name;
  std::size_t first = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
};

/// Work in order, some of which waits for weights. So a pass is written down from top to bottom, and then runs as the
/// caller reads the weights that it asks for, with only one slice in memory.
class Schedule final : public Job {
 public:
  void then(std::function<void()> work);
  /// `cost` is the step's share of the time, in any unit.
  void with(Slice slice, double cost, std::function<void(const Matrix& weights)> work);

  /// Does the work that waits for nothing, and gives the slice to push next. Null when all is done.
  const Slice* advance();
  void push(std::span<const float> values) override;
  [[nodiscard]] bool done() const override { return steps_.empty(); }
  [[nodiscard]] double fraction() const { return cost_ > 0 ? spent_ / cost_ : 1; }

 private:
  struct Task {
    Slice slice;
    double cost;
    std::function<void(const Matrix&)> work;
  };

  void finishStep();

  std::deque<Task> steps_;
  Matrix weights_;
  std::size_t filled_ = 0;
  double cost_ = 0;
  double spent_ = 0;
};

}  // namespace quantscope::network
