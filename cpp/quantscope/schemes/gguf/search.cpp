#include "quantscope/schemes/gguf/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "quantscope/kernels/path.hpp"
#include "quantscope/numeric/half.hpp"

namespace quantscope::gguf {
namespace {

using kernels::Batch;
using kernels::Choice;
using kernels::Grids;
using kernels::Lattice;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

const kernels::GroupKernels& loops() { return kernels::active<kernels::GroupKernels>(); }

Choice noChoice() {
  Choice choice;
  choice.error.fill(kInfinity);
  return choice;
}

/// Point i of a sequence that covers the unit square evenly however soon it is cut off, and begins at its centre.
/// The steps are the inverse of the plastic number and its square.
std::array<float, 2> spread(int i) {
  const float x = 0.5F + 0.7548777F * i;
  const float y = 0.5F + 0.5698403F * i;
  return {x - std::floor(x), y - std::floor(y)};
}

float nearestF16(float x) { return fromF16(toF16(std::clamp(x, -kF16Max, kF16Max))); }

/// Subnormal f16s are far apart, so a unit goes away from zero there: too small a one would clip, or erase the block.
float unitF16(float x) {
  return std::abs(x) < 0x1p-14F ? std::copysign(std::ceil(std::abs(x) * 0x1p24F) * 0x1p-24F, x) : nearestF16(x);
}

float largest(const kernels::PerGroup& numbers, std::size_t count) {
  float found = 0;
  for (std::size_t i = 0; i < count; ++i) found = std::abs(numbers[i]) > std::abs(found) ? numbers[i] : found;
  return found;
}

/// Blocks of one group store its grid in f16. The plain grid competes too, so a search never does worse than none.
void chooseBlocks(const Batch& batch, const Grids& ideal, const Grids& plain, Fields& out) {
  Choice best = noChoice();
  for (const Grids* grids : {&plain, &ideal}) {
    Grids stored;
    for (std::size_t block = 0; block < kBatchBlocks; ++block) {
      stored.scale[block] = grids == &plain ? nearestF16(plain.scale[block]) : unitF16(ideal.scale[block]);
      stored.offset[block] = nearestF16(grids->offset[block]);
    }
    kernels::Moments moments;
    loops().measure(batch, stored, moments);
    for (std::size_t block = 0; block < kBatchBlocks; ++block) {
      if (moments.rr[block] >= best.error[block]) continue;
      best.error[block] = moments.rr[block];
      out.d[block] = toF16(stored.scale[block]);
      out.m[block] = toF16(stored.offset[block]);
    }
  }
}

/// The search for a super-block's two units and its groups' multipliers.
class SuperBlock {
 public:
  explicit SuperBlock(const Batch& batch) : batch_(batch), groups_(batch.levels.groups()) {}

  /// Gives each group its best grid of the lattice near `aim`, and keeps the result if it is the best so far.
  void consider(const Lattice& lattice, const Grids& aim, kernels::Reach reach) {
    Choice choice = noChoice();
    loops().snap(batch_, aim, lattice, reach, choice);
    float error = 0;
    for (std::size_t group = 0; group < groups_; ++group) error += choice.error[group];
    if (error >= error_) return;
    error_ = error;
    lattice_ = lattice;
    grids_ = choice.grids;
  }

  /// Refits both units by least squares, with the multipliers and codes as they are.
  void refitUnits(kernels::Reach reach) {
    kernels::Moments sums;
    loops().measure(batch_, grids_, sums);
    // The unknowns are the relative changes of the two units; s and o are each group's scale and offset.
    double ss = 0;
    double so = 0;
    double oo = 0;
    double sr = 0;
    double orr = 0;
    for (std::size_t group = 0; group < groups_; ++group) {
      const double s = grids_.scale[group];
      const double o = grids_.offset[group];
      ss += s * s * sums.qq[group];
      so += s * o * sums.q[group];
      oo += o * o * batch_.totalWeight[group];
      sr += s * sums.rq[group];
      orr += o * sums.r[group];
    }
    // The ridge keeps the system solvable where a unit is zero or the two have the same effect.
    ss = ss * 1.0001 + 1e-60;
    oo = oo * 1.0001 + 1e-60;
    const double determinant = ss * oo - so * so;
    const auto factor = [&](double change) {
      return static_cast<float>(std::clamp(1 + change / determinant, 0.5, 2.0));
    };
    const float scaleFactor = factor(sr * oo - orr * so);
    const float offsetFactor = factor(orr * ss - sr * so);

    Lattice lattice = lattice_;
    lattice.scaleUnit = nearestF16(lattice.scaleUnit * scaleFactor);
    lattice.offsetUnit = nearestF16(lattice.offsetUnit * offsetFactor);
    Grids aim = grids_;
    for (std::size_t group = 0; group < groups_; ++group) {
      aim.scale[group] *= scaleFactor;
      aim.offset[group] *= offsetFactor;
    }
    consider(lattice, aim, reach);
  }

  void write(Fields& out) const {
    const auto multiplier = [](float x, float unit) {
      return static_cast<std::int8_t>(unit == 0 ? 0 : std::nearbyint(x / unit));
    };
    out.d[0] = toF16(lattice_.scaleUnit);
    out.m[0] = toF16(0 - lattice_.offsetUnit);
    for (std::size_t group = 0; group < groups_; ++group) {
      out.multipliers[group] = multiplier(grids_.scale[group], lattice_.scaleUnit);
      out.multipliers[groups_ + group] = multiplier(grids_.offset[group], lattice_.offsetUnit);
    }
  }

 private:
  const Batch& batch_;
  std::size_t groups_;
  Lattice lattice_;
  Grids grids_;
  float error_ = kInfinity;
};

void chooseSuperBlock(const Layout& layout, const Effort& effort, const Batch& batch, const Grids& ideal, Fields& out) {
  const std::size_t groups = batch.levels.groups();
  const float lowest = layout.lowestMultiplier;
  const float highest = layout.highestMultiplier;
  const float scaleUnit = largest(ideal.scale, groups) / (lowest < 0 ? lowest : highest);
  const float offsetUnit = largest(ideal.offset, groups) / highest;
  SuperBlock block(batch);
  for (int i = 0; i < effort.units; ++i) {
    // Slightly larger units shift the lattice under all the ideal grids, and some land nearer to them. They also leave
    // the largest group room to round up.
    const auto [x, y] = i == 0 ? std::array{0.0F, 0.0F} : spread(i);
    const float swing = 2.5F / highest;
    const Lattice lattice{unitF16(scaleUnit * (1 + x * swing)), unitF16(offsetUnit * (1 + y * swing)), lowest, highest};
    block.consider(lattice, ideal, {effort.scales, effort.offsets});
  }
  block.refitUnits(layout.hasOffsets() ? kernels::Reach{2, 2} : kernels::Reach{});
  block.write(out);
}

}  // namespace

Search::Search(const Layout& layout, const Effort& effort) : layout_(layout), effort_(effort) {
  const auto overshoot = [&](float share) {
    return (effort.leastOvershoot + share * (effort.mostOvershoot - effort.leastOvershoot)) / 100;
  };
  const float mirror = static_cast<float>(layout.lowest) / layout.highest;
  for (int i = 0; i < effort.starts + effort.mirroredStarts; ++i) {
    kernels::Start start;
    if (layout.hasOffsets()) {
      const auto [below, above] = spread(i);
      start.scale = 1 / (1 + overshoot(below) + overshoot(above));
      start.shift = overshoot(below) * layout.highest * start.scale;
    } else if (i < effort.starts) {
      start.scale = 1 / (1 + overshoot((i + 0.5F) / effort.starts));
    } else {
      start.scale = mirror / (1 + overshoot((i - effort.starts + 0.5F) / effort.mirroredStarts));
    }
    starts_.push_back(start);
  }
}

void Search::encode(const Batch& batch, const float* values, const Grids& plain, Fields& out) const {
  static constexpr std::array<kernels::Start, 1> kAsItIs = {{{1, 0}}};
  Choice ideal = noChoice();
  loops().fit(batch, plain, kAsItIs, ideal);
  loops().fit(batch, plain, starts_, ideal);
  loops().fit(batch, Grids(ideal.grids), kAsItIs, ideal);

  if (layout_.superBlocks()) {
    chooseSuperBlock(layout_, effort_, batch, ideal.grids, out);
  } else {
    chooseBlocks(batch, ideal.grids, plain, out);
  }
  loops().round(batch.levels, values, layout_.gridsOf(out), out.codes.data());
}

}  // namespace quantscope::gguf
