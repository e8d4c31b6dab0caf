#include <algorithm>
#include <numeric>

#include "quantscope/kernels/matmul/floats.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/matmul/panels/factors.hpp"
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
        format_(layout.wordFormat()),
        runs_(layout.runs()),
        unevenRows_(runs_.size()),
        scales_(runs_.size() * x.count) {
    for (std::size_t first = 0; first < layout.paddedColumns; first += kRunColumns) {
      runs_[first / kRunColumns] = layout.runAt(first);
    }
  }

 private:
  void fill(std::size_t row, std::size_t first, std::size_t length, std::size_t padded,
            ActivationChunk& chunk) override {
    const float* values = x_.row(row) + first;
    float staged[kRunColumns];
    if (length < padded) std::fill(std::copy_n(values, length, staged), staged + padded, 0.0F);
    const std::size_t index = first / kRunColumns;
    RunScale& run = scales_[index * rows_ + row];
    run.scale = words_.quantize(length < padded ? staged : values, padded, format_.stepColumns, layout_.guards, chunk);
    if (run.scale < 0) {
      chunk = {};  // So it adds nothing as words.
      ++unevenRows_[index];
    }
    const int sum = std::reduce(chunk.sums, chunk.sums + runs_[index].steps);
    run.mean = RunFactors::kLackStep * static_cast<float>(sum) / static_cast<float>(length);
  }

  void multiply(std::span<const Target> targets) override {
    if (tiledRows_ > 0 || format_.areFloats() || levels_.row == nullptr) {
      for (std::size_t first = 0; first < layout_.columns; first += kRunColumns) {
        for (const Target& target : targets) multiplyRun(target, first, 0, rows_);
      }
      return;
    }
    for (const Target& target : targets) {
      for (std::size_t row = 0; row < rows_; ++row) multiplyRow(target, row);
    }
  }

  /// Even runs go through the kernel that stores no words, as many at a time as it takes.
  void multiplyRow(const Target& target, std::size_t row) {
    const auto isEven = [&](std::size_t index) {
      return runs_[index].factorsIn(target.panel).codes[0] > RunFactors::kUneven &&
             scales_[index * rows_ + row].scale >= 0;
    };
    for (std::size_t index = 0, end = 0; index < runs_.size(); index = end) {
      const std::size_t most = std::min(index + kMostRuns, runs_.size());
      while (end < most && isEven(end)) ++end;
      if (end == index) {
        multiplyRun(target, end++ * kRunColumns, row, row + 1);
      } else {
        const RowRuns codes = {rowsAt(index * kRunColumns) + row, &scales_[index * rows_ + row], rows_};
        levels_.row(format_, {&runs_[index], end - index}, target.panel, codes, target.results[row]);
      }
    }
  }

  /// Takes the rows from `row` up to `end`, which are all of them if some go in tiles.
  void multiplyRun(const Target& target, std::size_t first, std::size_t row, std::size_t end) {
    const WordRun& run = runs_[first / kRunColumns];
    const RunScale* scales = &scales_[first / kRunColumns * rows_];
    columns_ =
        layout_.bits == 32 ? reinterpret_cast<const Lanes<float>*>(target.panel + run.codesAt) : decoded_.columns;
    if (!layout_.makesWords()) return multiplyFloats(target, first, row, end, true);
    const RunFactors& factors = run.factorsIn(target.panel);
    if (factors.codes[0] == RunFactors::kUnknown) measure(target.panel, first);
    const std::size_t uneven = end - row == rows_ ? unevenRows_[first / kRunColumns] : scales[row].scale < 0;
    const bool asWords = uneven < end - row && factors.codes[0] != RunFactors::kUneven;
    if (!asWords || uneven > 0) {
      decode(target.panel, first);
      multiplyFloats(target, first, row, end, !asWords);
    }
    if (!asWords) return;
    makeWords(target.panel, first);
    multiplyByStrassen(target, first, unpacked_.bytes(), true);
    multiplyTiles(target, first, unpacked_.bytes(), tile_);
    for (row = std::max(row, tiledRows_); row < end; ++row) {
      words_.rowOfWords(unpacked_, run.length, rowsAt(first)[row], dots_[0][0]);
      use(target, first, row, 1, dots_[0].data());
    }
  }

  /// Gives a run its factors. fp32 weights are rounded once, to even, so their words lack next to nothing.
  void measure(std::uint8_t* panel, std::size_t first) {
    const WordRun& run = runs_[first / kRunColumns];
    auto& factors = *reinterpret_cast<RunFactors*>(panel + run.factorsAt);
    decode(panel, first);
    factors = chooseFactors(format_, run, panel, columns_, layout_.guards);
    if (factors.codes[0] == RunFactors::kUneven || format_.bits == 32) return;
    makeWords(panel, first);
    factors.lacks = lacksOf(unpacked_, fitted_.units.unit, columns_, std::min(kRunColumns, layout_.columns - first));
  }

  /// Leaves them in `unpacked_`, and their units in `fitted_`.
  void makeWords(const std::uint8_t* panel, std::size_t first) {
    const WordRun& run = runs_[first / kRunColumns];
    levels_.fit(format_, {&run, 1}, panel, &fitted_);
    if (format_.bits == 32) {
      floats_.toWords(run, panel, unpacked_);
    } else if (format_.areFloats()) {
      levels_.unpackFloats(format_, run, panel, gridsAt(panel, first).scales, unpacked_);
    } else {
      levels_.unpack(format_, run, panel, fitted_, unpacked_);
    }
  }

  RunGrids gridsAt(const std::uint8_t* panel, std::size_t first) {
    const WordRun& run = runs_[first / kRunColumns];
    const PanelGrids grids = reader_.read(panel, layout_.groupAt(first), run.groups());
    const float centre = layout_.mode == Mode::minmax ? layout_.reach : 0;
    return {grids.scales, grids.offsets, run.groupOf, run.steps, format_.stepColumns, centre};
  }

  void use(const Target& target, std::size_t first, std::size_t row, std::size_t count, const DotTile* dots) override {
    words_.accumulate(dots, {&scales_[first / kRunColumns * rows_ + row], count}, fitted_.units, target.results + row);
  }

  /// Leaves the weights in `columns_`.
  void decode(const std::uint8_t* panel, std::size_t first) {
    const WordRun& run = runs_[first / kRunColumns];
    if (format_.bits == 32) return;
    if (format_.areFloats()) {
      floats_.decode(panel + run.codesAt, format_.bits, format_.exponentBits, run.length, decoded_);
    } else {
      // A gain of one half loses nothing of a field. One of −1 loses nothing of a table, which has no level of −2^15.
      const std::int16_t gain = format_.table != nullptr ? -0x8000 : 0x4000;
      for (Lanes<std::int16_t>& gains : plain_.gains) gains.fill(gain);
      levels_.unpack(format_, run, panel, plain_, unpacked_);
      floats_.fromWords(unpacked_, run.length, layout_.reach / gain, decoded_);
    }
    if (layout_.scaling != Scaling::none) floats_.applyGrids(gridsAt(panel, first), decoded_);
  }

  /// Takes all of those rows, or else the uneven ones, two at a time.
  void multiplyFloats(const Target& target, std::size_t first, std::size_t from, std::size_t end, bool all) {
    const RunScale* scales = &scales_[first / kRunColumns * rows_];
    const auto next = [&](std::size_t row) {
      while (!all && row < end && scales[row].scale >= 0) ++row;
      return row;
    };
    const std::size_t length = std::min(kRunColumns, layout_.columns - first);
    for (std::size_t row = next(from); row < end;) {
      const std::size_t other = next(row + 1);
      const bool isAlone = other == end;
      floats_.multiply({x_.row(row) + first, x_.row(isAlone ? row : other) + first}, columns_, length,
                       {target.results + row, isAlone ? &unused_ : target.results + other});
      row = next(other + 1);
    }
  }

  const WordKernels& words_ = active<WordKernels>();
  const LevelKernels& levels_ = active<LevelKernels>();
  const FloatKernels& floats_ = active<FloatKernels>();
  Product::Tile tile_ = active<DotKernels>().bytes.tile;
  Rows<const float> x_;
  WordFormat format_;
  std::vector<WordRun> runs_;
  std::vector<std::uint32_t> unevenRows_;  ///< How many each run has.
  std::vector<RunScale> scales_;           ///< For each run, each row's.
  GridReader reader_{layout_, kRunSteps};
  WordGrids fitted_ = {};
  WordGrids plain_ = {};
  Lanes<float> unused_ = {};
  FloatRun decoded_;
  const Lanes<float>* columns_ = nullptr;  ///< The run as floats: in `decoded_`, or in its panel.
};

}  // namespace

void PanelPart::multiplyAsWords(Rows<const float> x, Results<float> out, const std::uint8_t* wanted) const {
  WordSweep(layout_, x).run(panels_, rows_, wanted, out.first, out.stride);
}

}  // namespace quantscope::matmul
