#include <algorithm>
#include <cstring>

#include "quantscope/kernels/matmul/floats.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/matmul/panels/grid_reader.hpp"
#include "quantscope/matmul/panels/panel_part.hpp"
#include "quantscope/matmul/panels/sweep.hpp"

namespace quantscope::matmul {
namespace {

using namespace kernels;

/// f32 activations against any panel but one of pairs. A run is multiplied as words, unless its weights are fp32, or
/// they or its activations are uneven: then it is multiplied as floats.
class WordSweep final : public Sweep {
 public:
  WordSweep(const PanelLayout& layout, Rows<const float> x)
      : Sweep(layout, x.count, layout.makesWords()),
        x_(x),
        stepColumns_(layout.groupColumns % kUnitColumns == 0 ? kUnitColumns : kColumnStep),
        runs_(layout.runs()),
        scales_(runs_.size() * x.count) {
    for (std::size_t step = 0; step < layout.paddedColumns / stepColumns_; ++step) {
      const std::size_t column = step * stepColumns_;
      const std::size_t group = std::min(column / layout.groupColumns, layout.groups - 1);
      Run& run = runs_[column / kRunColumns];
      if (run.steps == 0) run.firstGroup = group;
      run.groups[run.steps++] = static_cast<std::uint8_t>(group - run.firstGroup);
    }
  }

 private:
  struct Run {
    std::size_t firstGroup;
    std::size_t steps;
    std::size_t unevenRows;
    std::uint8_t groups[kRunSteps];  ///< Of each step, counted from the first.
  };

  void fill(std::size_t row, std::size_t first, std::size_t length, std::size_t padded,
            ActivationChunk& chunk) override {
    const float* values = x_.row(row) + first;
    float staged[kRunColumns];
    if (length < padded) std::fill(std::copy_n(values, length, staged), staged + padded, 0.0F);
    float& scale = scales_[first / kRunColumns * rows_ + row];
    scale = words_.quantize(length < padded ? staged : values, padded, stepColumns_, layout_.guards, chunk);
    if (scale >= 0) return;
    chunk = {};  // So it adds nothing as words.
    ++runs_[first / kRunColumns].unevenRows;
  }

  void multiply(std::span<const Target> targets, std::size_t first) override {
    for (const Target& target : targets) multiplyRun(target, first);
  }

  void multiplyRun(const Target& target, std::size_t first) {
    const std::uint8_t* cells = target.panel + layout_.codesOf(first);
    columns_ = layout_.bits == 32 ? reinterpret_cast<const Lanes<float>*>(cells) : decoded_.columns;
    if (!layout_.makesWords()) return multiplyFloats(target, first, true);
    const Run& run = runs_[first / kRunColumns];
    const PanelGrids stored = reader_.read(target.panel, run.firstGroup, run.groups[run.steps - 1] + 1);
    const float centre = layout_.mode == Mode::minmax ? layout_.reach : 0;
    const RunGrids grids = {stored.scales, stored.offsets, run.groups, run.steps, stepColumns_, layout_.reach, centre};
    const PackedRun packed = {cells, lengthAt(first), layout_.bits,
                              layout_.cells == Cells::levels ? &layout_.table : nullptr};

    auto& factors = reinterpret_cast<RunFactors*>(target.panel + layout_.factorsAt)[first / kRunColumns];
    if (factors.codes[0] == RunFactors::kUnknown) {
      decode(packed, grids);
      factors = factorsOf(packed.length, grids);
    }
    const bool asWords = run.unevenRows < rows_ && factors.codes[0] != RunFactors::kUneven;
    if (!asWords || run.unevenRows > 0) {
      decode(packed, grids);
      multiplyFloats(target, first, !asWords);
    }
    if (asWords) multiplyWords(target, first, packed, grids, factors);
  }

  /// The largest that keep each row's length, its words and its gains within their limits.
  [[nodiscard]] RunFactors factorsOf(std::size_t length, const RunGrids& grids) const {
    RunSizes sizes;
    floats_.measure(columns_, length, sizes);
    RunFactors factors;
    for (std::size_t lane = 0; lane < kPanelRows; ++lane) {
      float bound = sizes.peak[lane];
      for (std::size_t step = 0; layout_.cells != Cells::floats && step < grids.steps; ++step) {
        bound = std::max(bound, std::abs(grids.scales[grids.groups[step]][lane]) * grids.reach / 2);
      }
      const float factor = std::min((kWordLimit - 3) / bound, kWeightLength / std::sqrt(sizes.squares[lane]));
      const int code = (std::bit_cast<int>(factor) - RunFactors::kLeastBits) >> RunFactors::kShift;
      const float least = layout_.guards ? sizes.least[lane] : bound;
      const bool isEven = sizes.peak[lane] == 0 || (bound <= kWeightSpread * least && code <= 0xFF);
      if (!isEven || code <= RunFactors::kUneven) return {{{RunFactors::kUneven}}};
      factors.codes[lane] = static_cast<std::uint8_t>(std::min(code, 0xFF));
    }
    return factors;
  }

  void multiplyWords(const Target& target, std::size_t first, const PackedRun& packed, const RunGrids& grids,
                     const RunFactors& factors) {
    const bool areFloats = layout_.cells == Cells::floats;
    if (areFloats) {
      words_.fit({}, factors, fitted_);
      widen(packed);
      floats_.toWords(columns_, grids, fitted_.perUnit, unpacked_);
    } else {
      words_.fit(grids, factors, fitted_);
      if (tiledRows_ > 0) words_.unpack(packed, fitted_, unpacked_);
    }
    multiplyByStrassen(target, first, unpacked_.bytes(), true);
    multiplyTiles(target, first, unpacked_.bytes(), tile_);
    for (std::size_t row = tiledRows_; row < rows_; ++row) {
      DotTile& dots = dots_[0][0];
      if (areFloats) words_.rowOfWords(unpacked_, packed.length, rowsAt(first)[row], dots);
      if (!areFloats) words_.row(packed, fitted_, rowsAt(first)[row], dots);
      use(target, first, row, 1, &dots);
    }
  }

  void use(const Target& target, std::size_t first, std::size_t row, std::size_t count, const DotTile* dots) override {
    words_.accumulate(dots, {&scales_[first / kRunColumns * rows_ + row], count}, fitted_.unit, target.results + row);
  }

  void widen(const PackedRun& packed) {
    if (layout_.bits < 32) floats_.decode(packed.cells, layout_.bits, layout_.exponentBits, packed.length, decoded_);
  }

  /// Leaves the weights in `columns_`. A gain of one half loses nothing of a field.
  void decode(const PackedRun& packed, const RunGrids& grids) {
    if (layout_.cells == Cells::floats) {
      widen(packed);
    } else {
      for (Lanes<std::int32_t>& gains : halving_.gains) gains.fill(0x40004000);
      halving_.stepColumns = kUnitColumns;
      words_.unpack(packed, halving_, unpacked_);
      floats_.fromWords(unpacked_, packed.length, layout_.reach / 0x4000, decoded_);
    }
    if (layout_.scaling != Scaling::none) floats_.applyGrids(grids, decoded_);
  }

  /// Takes all the rows, or else the uneven ones, two at a time.
  void multiplyFloats(const Target& target, std::size_t first, bool all) {
    const float* scales = &scales_[first / kRunColumns * rows_];
    const auto next = [&](std::size_t row) {
      while (!all && row < rows_ && scales[row] >= 0) ++row;
      return row;
    };
    const std::size_t length = std::min(kRunColumns, layout_.columns - first);
    for (std::size_t row = next(0); row < rows_;) {
      const std::size_t other = next(row + 1);
      const bool isAlone = other == rows_;
      floats_.multiply({x_.row(row) + first, x_.row(isAlone ? row : other) + first}, columns_, length,
                       {target.results + row, isAlone ? &unused_ : target.results + other});
      row = next(other + 1);
    }
  }

  const WordKernels& words_ = active<WordKernels>();
  const FloatKernels& floats_ = active<FloatKernels>();
  Product::Tile tile_ = active<DotKernels>().bytes.tile;
  Rows<const float> x_;
  std::size_t stepColumns_;
  std::vector<Run> runs_;
  std::vector<float> scales_;  ///< For each run, each row's `runScale`.
  GridReader reader_{layout_, kRunSteps};
  WordGrids fitted_ = {};
  WordGrids halving_ = {};
  Lanes<float> unused_ = {};
  FloatRun decoded_;
  const Lanes<float>* columns_ = nullptr;  ///< The run as floats: in `decoded_`, or in its panel.
};

}  // namespace

void PanelPart::multiplyAsWords(Rows<const float> x, Results<float> out, const std::uint8_t* wanted) const {
  WordSweep(layout_, x).run(panels_, rows_, wanted, out.first, out.stride);
}

}  // namespace quantscope::matmul
