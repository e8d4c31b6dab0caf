#pragma once

#include "quantscope/kernels/matmul/float_words.hpp"
#include "quantscope/kernels/matmul/gains.hpp"
#include "quantscope/kernels/matmul/level_readers.hpp"
#include "quantscope/kernels/matmul/scaled_dots.hpp"

// LevelKernels in SIMD, for levels_simd.cpp and levels_relaxed.cpp. `Ops` has `scale`, a rounding Q15 multiply, and
// `lookUp`, a swizzle. Their relaxed forms differ only for −2^15 × −2^15 and for an index above 15.
namespace quantscope::kernels {

template <class Ops>
void unpackWith(const WordFormat& format, const WordRun& run, const std::uint8_t* panel, const WordGrids& grids,
                UnpackedChunk& out) {
  withReader<Ops>(format, [&](const auto reader) {
    const auto* cells = reinterpret_cast<const v128_t*>(panel + run.codesAt);
    const std::size_t steps = kUnitColumns / format.stepColumns;
    auto* words = reinterpret_cast<v128_t*>(out.words);
#pragma nounroll
    for (const std::uint8_t *group = run.groupOf, *end = group + run.steps; group != end; group += steps) {
#pragma nounroll
      for (std::size_t lane = 0; lane < kPanelRows; lane += 4, ++words, cells += reader.kVectors) {
        const auto of = [&](const Lanes<std::int16_t>* lanes, std::size_t step) {
          const v128_t four = wasm_v128_load64_zero(&lanes[group[step]][lane]);
          return zipWords(four, four, 0);
        };
        const v128_t gains[] = {of(grids.gains, 0), of(grids.gains, steps - 1)};
        const v128_t offsets[] = {of(grids.offsets, 0), of(grids.offsets, steps - 1)};
        v128_t own[reader.kVectors];
        for (std::size_t i = 0; i < reader.kVectors; ++i) own[i] = cells[i];
        forEachPair(
            [&](int pair) {
              words[4 * pair] = wasm_i16x8_add(Ops::scale(reader(own, pair), gains[pair / 8]), offsets[pair / 8]);
            },
            kPairs);
      }
      words += 2 * kUnitColumns - 4;
    }
  });
}

/// Adds the dot products of each run to its four `sums`, as if it had no offsets. Two quads share each pair of
/// activations. Where the compiler knows `sums`, it loads the pairs once for all four, and spills them.
template <class Ops>
[[gnu::noinline]] void addLevels(const WordFormat& format, std::span<const WordRun> runs, const std::uint8_t* panel,
                                 const WordGrids* grids, RowRuns row, v128_t* sums) {
  withReader<Ops>(format, [&](const auto reader) {
    const auto* cells = reinterpret_cast<const v128_t*>(panel + runs[0].codesAt);
    const std::size_t steps = kUnitColumns / format.stepColumns;
#pragma nounroll
    for (const WordRun& run : runs) {
      const std::int16_t* codes = row.codes->codes;
#pragma nounroll
      for (const std::uint8_t *group = run.groupOf, *end = group + run.steps; group != end; group += steps) {
        const std::int16_t* lines[] = {grids->gains[group[0]].data(), grids->gains[group[steps - 1]].data()};
#pragma nounroll
        for (std::size_t half = 0; half < 2; ++half, cells += 2 * reader.kVectors) {
          v128_t* sum = sums + 2 * half;
          v128_t totals[] = {sum[0], sum[1]};
          v128_t gains[2];
          forEachPair(
              [&](int pair) {
                const v128_t both = wasm_v128_load32_splat(codes + 2 * pair);
                for (int i = 0; i < 2; ++i) {
                  const v128_t eight = wasm_v128_load(lines[pair / 8] + 8 * half);
                  if (pair % 8 == 0) gains[i] = zipWords(eight, eight, i);
                  const v128_t words = Ops::scale(reader(cells + i * reader.kVectors, pair), gains[i]);
                  totals[i] = wasm_i32x4_add(totals[i], wasm_i32x4_dot_i16x8(both, words));
                }
                // The compiler puts all the loads of a chain of sums first, which spills. A store ends the chain.
                for (int i = 0; i < 2 && pair % 4 == 3; ++i) sum[i] = totals[i];
              },
              kPairs);
        }
        codes += kUnitColumns;
      }
      ++grids;
      row.codes += row.stride;
      sums += 4;
    }
  });
}

/// The offsets are left to the end of a run, where each meets the sum of its step's activations.
template <class Ops>
void rowWith(const WordFormat& format, std::span<const WordRun> runs, const std::uint8_t* panel, RowRuns row,
             Lanes<float>& out) {
  WordGrids fitted[kMostRuns];
  fitWith<Ops>(format, runs, panel, fitted);
  v128_t sums[4 * kMostRuns];
  for (v128_t& sum : sums) sum = wasm_i32x4_splat(0);
  addLevels<Ops>(format, runs, panel, fitted, row, sums);
  Lanes<float> results = out;
  const bool hasOffsets = format.hasOffsets;
#pragma nounroll
  for (std::size_t index = 0; index < runs.size(); ++index, row.codes += row.stride, row.scales += row.stride) {
    v128_t dots[4];
    for (int quad = 0; quad < 4; ++quad) dots[quad] = sums[4 * index + quad];
    const Lanes<std::int16_t>* offsets = fitted[index].offsets;  // A group with an offset is one step.
#pragma nounroll
    for (const std::int32_t *step = row.codes->sums, *end = step + (hasOffsets ? runs[index].steps : 0); step != end;
         ++step, ++offsets) {
      const v128_t sum = wasm_v128_load32_splat(step);
      for (int quad = 0; quad < 4; ++quad)
        dots[quad] = wasm_i32x4_add(dots[quad], wasm_i32x4_mul(sum, wasm_i32x4_load16x4(offsets->data() + 4 * quad)));
    }
    addScaledDots(dots, *row.scales, fitted[index].units, results);
  }
  out = results;
}

template <class Ops>
inline constexpr LevelKernels kLevelKernels = {fitWith<Ops>, unpackWith<Ops>, unpackFloatsWith<Ops>, rowWith<Ops>};

}  // namespace quantscope::kernels
