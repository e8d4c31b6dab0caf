#pragma once

#include <span>

namespace quantscope {

/// Work that is fed a tensor in order, in pieces of any length, from its start again and again until it is done.
/// The result does not depend on where the pieces are cut.
class Job {
 public:
  virtual ~Job() = default;
  /// Changes only at the end of a pass over the tensor. A job on an empty tensor is done from the start.
  [[nodiscard]] virtual bool done() const = 0;
  /// `values` must not reach past the end of the tensor.
  virtual void push(std::span<const float> values) = 0;

  void run(std::span<const float> tensor) {
    while (!done()) push(tensor);
  }
};

}  // namespace quantscope
