#include "quantscope/matmul/panels/factors.hpp"

#include "quantscope/kernels/matmul/floats.hpp"
#include "quantscope/kernels/path.hpp"

namespace quantscope::matmul {
namespace {

using namespace kernels;

constexpr RunFactors kUnevenRun = {{{RunFactors::kUneven}}, {}};

/// The greatest weight that one of a row's parameters could stand for. `LevelKernels::fit` makes a word of it.
float reachOfParameters(const WordFormat& format, const WordRun& run, const std::uint8_t* panel, std::size_t lane) {
  const std::size_t groups = format.areFloats() ? 0 : format.super != nullptr ? 1 : run.groups();
  float most = 0;
  for (std::size_t place = lane; place < groups * kPanelRows; place += kPanelRows) {
    const auto sizeAt = [&](std::size_t at) { return std::abs(scaleAt(format.scaleType, panel + at, place)); };
    most = std::max(most, sizeAt(run.scalesAt) * format.reach);
    if (format.hasOffsets) most = std::max(most, sizeAt(run.scalesAt + format.offsetsAt));
  }
  return most * format.mostMultiplier;
}

}  // namespace

RunFactors chooseFactors(const WordFormat& format, const WordRun& run, const std::uint8_t* panel,
                         const Lanes<float>* columns, bool guards) {
  // Outliers are found by comparing units.
  if (guards && run.length == kUnitColumns) return kUnevenRun;
  RunSizes sizes;
  active<FloatKernels>().measure(columns, run.length, sizes);
  const float spread = format.hasOffsets ? kOffsetWeightSpread : kWeightSpread;
  const float limit = kWordLimit - (format.hasOffsets ? 2 : 1) * kWordError;
  RunFactors factors = {};
  for (std::size_t lane = 0; lane < kPanelRows; ++lane) {
    const float bound = std::max(sizes.peak[lane], reachOfParameters(format, run, panel, lane));
    const float perWeight = std::min(limit / bound, kWeightLength / std::sqrt(sizes.squares[lane]));
    const float factor = std::min(format.reach * perWeight, format.greatestFactor());
    const int code = (std::bit_cast<int>(factor) - RunFactors::kLeastBits) >> RunFactors::kShift;
    const bool isEven = sizes.peak[lane] == 0 || ((!guards || bound <= spread * sizes.least[lane]) && code <= 0xFF);
    if (!isEven || code <= RunFactors::kUneven) return kUnevenRun;
    factors.codes[lane] = static_cast<std::uint8_t>(std::min(code, 0xFF));
  }
  return factors;
}

Lanes<std::int8_t> lacksOf(const UnpackedChunk& words, const Lanes<float>& unit, const Lanes<float>* columns,
                           std::size_t length) {
  float ones[kRunColumns];
  ActivationChunk codes = {};
  for (std::size_t i = 0; i < length; ++i) ones[i] = codes.codes[i] = 1;
  Lanes<float> sums[2] = {};
  active<FloatKernels>().multiply({ones, ones}, columns, length, {sums, sums + 1});
  DotTile made;
  active<WordKernels>().rowOfWords(words, length + length % 2, codes, made);
  Lanes<std::int8_t> lacks;
  for (std::size_t lane = 0; lane < kPanelRows; ++lane) {
    const float lack = sums[0][lane] / unit[lane] - static_cast<float>(made.dots[0][lane]);
    lacks[lane] = static_cast<std::int8_t>(std::clamp(roundedToEven(lack / RunFactors::kLackStep), -127, 127));
  }
  return lacks;
}

}  // namespace quantscope::matmul
