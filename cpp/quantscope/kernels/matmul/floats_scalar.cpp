#include "quantscope/kernels/matmul/floats.hpp"
#include "quantscope/numeric/half.hpp"

// The references are marked cold so that they are compiled for size.
namespace quantscope::kernels {
namespace {

[[gnu::cold]] void decode(const std::uint8_t* cells, int bits, int exponentBits, std::size_t length, FloatRun& out) {
  for (std::size_t i = 0; i < length * kPanelRows; ++i) {
    const std::size_t column = i / kPanelRows;
    const std::size_t lane = i % kPanelRows;
    const auto code = static_cast<std::uint16_t>(Lane(Cells::floats, bits, lane).at(cells, column) << (16 - bits));
    // With a fifth bit of exponent put in front of the four, E4M3 is an f16 that is 2^8 too small.
    const auto widened = static_cast<std::uint16_t>((code & 0x8000) | (code & 0x7FFF) >> 1);
    out.columns[column][lane] = exponentBits == 8   ? fromBf16(code)
                                : exponentBits == 5 ? fromF16(code)
                                                    : 256 * fromF16(widened);
  }
}

[[gnu::cold]] void measure(const Lanes<float>* columns, std::size_t length, RunSizes& out) {
  out = {};
  for (std::size_t i = 0; i < length / kUnitColumns * kPanelRows; ++i) {
    const std::size_t lane = i % kPanelRows;
    float peak = 0;
    for (const Lanes<float>& column : std::span(columns + i / kPanelRows * kUnitColumns, kUnitColumns)) {
      out.squares[lane] += column[lane] * column[lane];
      peak = std::max(peak, std::abs(column[lane]));
    }
    out.peak[lane] = std::max(out.peak[lane], peak);
    out.least[lane] = i < kPanelRows ? peak : std::min(out.least[lane], peak);
  }
}

[[gnu::cold]] void toWords(const WordRun& run, const std::uint8_t* panel, UnpackedChunk& out) {
  const auto* values = reinterpret_cast<const float*>(panel + run.codesAt);
  for (std::size_t i = 0; i < run.length * kPanelRows; ++i) {
    const std::size_t column = i / kPanelRows;
    const int word = roundedToEven(values[i] * run.factorsIn(panel).at(i % kPanelRows));
    out.at(column, i % kPanelRows) = static_cast<std::int16_t>(word);
  }
}

[[gnu::cold]] void fromWords(const UnpackedChunk& words, std::size_t length, float factor, FloatRun& out) {
  for (std::size_t i = 0; i < length * kPanelRows; ++i) {
    out.columns[i / kPanelRows][i % kPanelRows] = static_cast<float>(words.at(i / kPanelRows, i % kPanelRows)) * factor;
  }
}

[[gnu::cold]] void applyGrids(const RunGrids& grids, FloatRun& run) {
  for (std::size_t i = 0; i < grids.steps * grids.stepColumns * kPanelRows; ++i) {
    const std::size_t column = i / kPanelRows;
    const std::size_t lane = i % kPanelRows;
    const std::size_t group = grids.groups[column / grids.stepColumns];
    float& value = run.columns[column][lane];
    value = (value + grids.centre) * grids.scales[group][lane] + (grids.offsets ? grids.offsets[group][lane] : 0);
  }
}

[[gnu::cold]] void multiply(const std::array<const float*, 2>& rows, const Lanes<float>* columns, std::size_t length,
                            const std::array<Lanes<float>*, 2>& results) {
  for (std::size_t i = 0; i < 2 * kPanelRows; ++i) {
    float sum = 0;
    for (std::size_t column = 0; column < length; ++column) sum += rows[i % 2][column] * columns[column][i / 2];
    (*results[i % 2])[i / 2] += sum;
  }
}

}  // namespace

const FloatKernels FloatKernels::scalar = {kernels::decode,    kernels::measure,    kernels::toWords,
                                           kernels::fromWords, kernels::applyGrids, kernels::multiply};

}  // namespace quantscope::kernels
