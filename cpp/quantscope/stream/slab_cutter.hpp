#pragma once

#include <functional>
#include <vector>

#include "quantscope/stream/slab.hpp"

namespace quantscope {

/// Turns pieces of any length into slabs of one length, and starts again after a tensor's last value. It copies only
/// the slabs that straddle two pieces.
class SlabCutter {
 public:
  SlabCutter(Index total, std::size_t slabValues) : total_(total), slabValues_(slabValues) {}
  void push(std::span<const float> values, const std::function<void(const Slab&)>& take);
  [[nodiscard]] bool isLast(const Slab& slab) const { return slab.first + slab.values.size() == total_; }

 private:
  Index total_;
  std::size_t slabValues_;
  Index position_ = 0;
  std::vector<float> partial_;
  std::size_t held_ = 0;
};

}  // namespace quantscope
