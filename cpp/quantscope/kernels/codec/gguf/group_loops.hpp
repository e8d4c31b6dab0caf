#pragma once

#include "quantscope/kernels/codec/gguf/groups.hpp"

namespace quantscope::kernels {

/// The kernels of groups.hpp, written once for any number of lanes. `L::Floats` is a float or a vector of them, with
/// arithmetic, comparisons and ?: by lane; `L` supplies the operations that have no operator.
template <class L>
class GroupLoops {
 public:
  static constexpr GroupKernels record() noexcept {
    return {loadValues, loadWeights, fit, snap, measure, round, truncate, expand, countOutside};
  }

 private:
  using F = L::Floats;

  struct Grid {
    F scale, offset;
  };
  struct Sums {
    F q{}, qq{}, r{}, rq{}, rr{};
  };

  static F at(const PerGroup& numbers, std::size_t group) { return L::load(&numbers[group]); }
  static Grid at(const Grids& grids, std::size_t group) { return {at(grids.scale, group), at(grids.offset, group)}; }
  static F clamp(F x, F low, F high) { return L::min(L::max(x, low), high); }

  /// 1 / x, or 0 where that could overflow a product.
  static F inverseOf(F x) {
    const auto usable = L::abs(x) > L::all(0x1p-60F);
    return (usable ? L::all(1) : F{}) / (usable ? x : L::all(1));
  }

  static F codebookEntry(F t) { return L::floor(clamp(t + t, L::all(-256), L::all(255))) + L::all(256); }

  /// Calls visit(weight, level, residual) for each value of the groups from `group` on.
  template <class Visit>
  static void forEachResidual(const Batch& batch, std::size_t group, Grid grid, Visit visit) {
    const F inverse = inverseOf(grid.scale);
    const std::size_t stride = batch.levels.groups();
    const auto step = [&](std::size_t i, auto nearest) {
      const F y = L::load(&batch.values[i]) - grid.offset;
      const F q = nearest(y * inverse);
      visit(L::load(&batch.weights[i]), q, y - q * grid.scale);
    };
    if (const Codebook* codebook = batch.levels.codebook) {
      const auto nearest = [&](F t) { return L::gather(codebook->nearestLevel.data(), codebookEntry(t)); };
      for (std::size_t i = group; i < kBatchValues; i += stride) step(i, nearest);
    } else {
      const F low = L::all(batch.levels.lowest);
      const F high = L::all(batch.levels.highest);
      const auto nearest = [&](F t) { return L::nearest(clamp(t, low, high)); };
      for (std::size_t i = group; i < kBatchValues; i += stride) step(i, nearest);
    }
  }

  // Residuals are summed, and not values: an 8-bit grid's error would be lost in the rounding of the values' squares.
  static Sums sumsOf(const Batch& batch, std::size_t group, Grid grid) {
    Sums sums;
    forEachResidual(batch, group, grid, [&](F weight, F q, F r) {
      const F wq = weight * q;
      const F wr = weight * r;
      sums.q += wq;
      sums.qq += wq * q;
      sums.r += wr;
      sums.rq += wr * q;
      sums.rr += wr * r;
    });
    return sums;
  }

  static void keepBetter(Choice& best, std::size_t group, Grid grid, F error) {
    const auto better = error < at(best.error, group);
    L::store(&best.error[group], better ? error : at(best.error, group));
    L::store(&best.grids.scale[group], better ? grid.scale : at(best.grids.scale, group));
    L::store(&best.grids.offset[group], better ? grid.offset : at(best.grids.offset, group));
  }

  static void loadValues(const float* values, Batch& batch) {
    const std::size_t groups = batch.levels.groups();
    L::transpose(values, groups, batch.levels.groupValues, batch.values.data());
    for (std::size_t group = 0; group < groups; group += L::kCount) {
      F min = L::load(&batch.values[group]);
      F max = min;
      F peak{};
      F size{};
      for (std::size_t i = group; i < kBatchValues; i += groups) {
        const F x = L::load(&batch.values[i]);
        min = L::min(min, x);
        max = L::max(max, x);
        peak = size < L::abs(x) ? x : peak;
        size = L::max(size, L::abs(x));
      }
      L::store(&batch.min[group], min);
      L::store(&batch.max[group], max);
      L::store(&batch.peak[group], peak);
    }
  }

  static void loadWeights(const float* weights, Batch& batch) {
    const std::size_t groups = batch.levels.groups();
    L::transpose(weights, groups, batch.levels.groupValues, batch.weights.data());
    for (std::size_t group = 0; group < groups; group += L::kCount) {
      F total{};
      for (std::size_t i = group; i < kBatchValues; i += groups) total += L::load(&batch.weights[i]);
      L::store(&batch.totalWeight[group], total);
    }
  }

  static void fit(const Batch& batch, const Grids& anchors, std::span<const Start> starts, Choice& best) {
    for (const Start start : starts) {
      for (std::size_t group = 0; group < batch.levels.groups(); group += L::kCount) {
        const Grid anchor = at(anchors, group);
        const Grid grid{anchor.scale * L::all(start.scale), anchor.offset + anchor.scale * L::all(start.shift)};
        const Sums s = sumsOf(batch, group, grid);
        const F w = at(batch.totalWeight, group);
        // The ridge holds the step near zero where one level has nearly all the weight, and the fit is undetermined.
        const F qq = s.qq * L::all(1.0001F) + w * L::all(1e-4F);
        const F freeOffset = grid.offset + (qq * s.r - s.q * s.rq) / (qq * w - s.q * s.q);
        const F offset = clamp(freeOffset, L::all(batch.lowestOffset), L::all(batch.highestOffset));
        const F shift = offset - grid.offset;
        const F pull = s.rq - shift * s.q;
        const F stretch = pull / qq;
        const F error = s.rr + shift * (shift * w - s.r - s.r) - stretch * pull;
        keepBetter(best, group, {grid.scale + stretch, offset}, error);
      }
    }
  }

  /// The first of the `count` whole numbers nearest to x, among those from `low` to `high`.
  static F firstAround(F x, int count, float low, float high) {
    const auto others = static_cast<float>(count - 1);
    return L::nearest(L::max(L::min(x - L::all(others / 2), L::all(high - others)), L::all(low)));
  }

  static void snap(const Batch& batch, const Grids& ideal, const Lattice& lattice, Reach reach, Choice& best) {
    const F scaleUnit = L::all(lattice.scaleUnit);
    const F offsetUnit = L::all(lattice.offsetUnit);
    const F perScaleUnit = inverseOf(scaleUnit);
    const F perOffsetUnit = inverseOf(offsetUnit);
    const F middle = L::all(batch.levels.highest / 2);
    for (std::size_t group = 0; group < batch.levels.groups(); group += L::kCount) {
      const Grid aim = at(ideal, group);
      F multiplier = firstAround(aim.scale * perScaleUnit, reach.scales, lattice.lowest, lattice.highest);
      for (int i = 0; i < reach.scales; ++i, multiplier += L::all(1)) {
        const F scale = multiplier * scaleUnit;
        // As the scale departs from the ideal, the offset follows so that the middle level stays in place.
        const F offset = aim.offset + (aim.scale - scale) * middle;
        F offsetMultiplier = firstAround(offset * perOffsetUnit, reach.offsets, 0, lattice.highest);
        for (int j = 0; j < reach.offsets; ++j, offsetMultiplier += L::all(1)) {
          const Grid grid{scale, offsetMultiplier * offsetUnit};
          F error{};
          forEachResidual(batch, group, grid, [&](F weight, F /*q*/, F r) { error += weight * r * r; });
          keepBetter(best, group, grid, error);
        }
      }
    }
  }

  static void measure(const Batch& batch, const Grids& grids, Moments& out) {
    for (std::size_t group = 0; group < batch.levels.groups(); group += L::kCount) {
      const Sums sums = sumsOf(batch, group, at(grids, group));
      L::store(&out.q[group], sums.q);
      L::store(&out.qq[group], sums.qq);
      L::store(&out.r[group], sums.r);
      L::store(&out.rq[group], sums.rq);
      L::store(&out.rr[group], sums.rr);
    }
  }

  static void round(const Levels& levels, const float* values, const Grids& grids, std::int8_t* codes) {
    const Levels own = levels;  // A store through `codes` could alias the original.
    for (std::size_t group = 0, i = 0; group < own.groups(); ++group) {
      const F offset = L::all(grids.offset[group]);
      const F inverse = inverseOf(L::all(grids.scale[group]));
      for (const std::size_t end = i + own.groupValues; i < end; i += L::kCount) {
        const F t = (L::load(values + i) - offset) * inverse;
        if (own.codebook != nullptr) {
          L::gatherBytes(own.codebook->nearestCode.data(), codebookEntry(t), codes + i);
        } else {
          const F level = L::nearest(clamp(t, L::all(own.lowest), L::all(own.highest)));
          L::storeBytes(codes + i, level + L::all(own.zeroPoint));
        }
      }
    }
  }

  static void truncate(const Levels& levels, const float* values, const Truncation& rule, std::int8_t* codes) {
    const Levels own = levels;
    const F highest = L::all(own.highest + own.zeroPoint);
    const F bias = L::all(rule.bias);
    const F biasBelowZero = L::all(rule.biasBelowZero);
    for (std::size_t group = 0, i = 0; group < own.groups(); ++group) {
      const F offset = L::all(rule.offset[group]);
      const F inverse = L::all(rule.inverse[group]);
      for (const std::size_t end = i + own.groupValues; i < end; i += L::kCount) {
        const F t = (L::load(values + i) - offset) * inverse;
        L::storeBytes(codes + i, L::min(L::trunc(t + (t < F{} ? biasBelowZero : bias)), highest));
      }
    }
  }

  static void expand(const Levels& levels, const std::int8_t* codes, const Grids& grids, float* values,
                     std::int32_t* wide) {
    const Levels own = levels;
    const F zeroPoint = L::all(own.zeroPoint);
    for (std::size_t group = 0, i = 0; group < own.groups(); ++group) {
      const F scale = L::all(grids.scale[group]);
      const F offset = L::all(grids.offset[group]);
      for (const std::size_t end = i + own.groupValues; i < end; i += L::kCount) {
        const F code = L::widen(codes + i, wide + i);
        const F level = own.codebook != nullptr ? L::lookUp(own.codebook->levels, codes + i) : code - zeroPoint;
        L::store(values + i, level * scale + offset);
      }
    }
  }

  static std::size_t countOutside(const float* values, std::size_t count, float low, float high) {
    std::size_t outside = 0;
    for (std::size_t i = 0; i < count; i += L::kCount) {
      const F x = L::load(values + i);
      outside += L::countTrue(clamp(x, L::all(low), L::all(high)) != x);
    }
    return outside;
  }
};

}  // namespace quantscope::kernels
