#pragma once

#include "quantscope/schemes/gguf/layout.hpp"

// The formats of blocks.hpp as data. The efforts were tuned on real weights, with and without importance. Uneven
// importance calls for the wider overshoots, since it can pay to clip a value that hardly matters.
namespace quantscope::gguf {

// clang-format off
inline constexpr Layout kQ80{
    .blockBytes = sizeof(BlockQ80), .lowest = -127, .highest = 127,
    .codes = {{{offsetof(BlockQ80, codes), 8, 0, 32}}},
    .quick = {12, 0, -8, 1}, .thorough = {48, 0, -18, 2}};
inline constexpr Layout kQ50{
    .blockBytes = sizeof(BlockQ50), .lowest = -16, .highest = 15, .zeroPoint = 16,
    .codes = {{{offsetof(BlockQ50, nibbles), 4, 0, 16}, {offsetof(BlockQ50, high), 1, 4, 1}}},
    .quick = {10, 6, -14, 12}, .thorough = {24, 16, -20, 20}};
inline constexpr Layout kQ51{
    .blockBytes = sizeof(BlockQ51), .mAt = offsetof(BlockQ51, m), .highest = 31,
    .codes = {{{offsetof(BlockQ51, nibbles), 4, 0, 16}, {offsetof(BlockQ51, high), 1, 4, 1}}},
    .quick = {16, 0, -6, 4}, .thorough = {64, 0, -9, 5}};
inline constexpr Layout kQ40{
    .blockBytes = sizeof(BlockQ40), .lowest = -8, .highest = 7, .zeroPoint = 8,
    .codes = {{{offsetof(BlockQ40, nibbles), 4, 0, 16}}},
    .quick = {8, 6, -12, 24}, .thorough = {18, 14, -18, 40}};
inline constexpr Layout kQ41{
    .blockBytes = sizeof(BlockQ41), .mAt = offsetof(BlockQ41, m), .highest = 15,
    .codes = {{{offsetof(BlockQ41, nibbles), 4, 0, 16}}},
    .quick = {16, 0, -6, 7}, .thorough = {64, 0, -9, 12}};
inline constexpr Layout kQ6K{
    .blockBytes = sizeof(BlockQ6K), .dAt = offsetof(BlockQ6K, d),
    .groupValues = 16, .lowest = -32, .highest = 31, .zeroPoint = 32,
    .codes = {{{offsetof(BlockQ6K, nibbles), 4, 0, 64}, {offsetof(BlockQ6K, pairs), 2, 4, 32}}},
    .lowestMultiplier = -128, .highestMultiplier = 127,
    .multipliers = {{{offsetof(BlockQ6K, scales), 8, 0, 16}}},
    .quick = {10, 4, -18, 4, 2, 1, 1}, .thorough = {28, 20, -32, 10, 4, 1, 4}};
inline constexpr Layout kQ5K{
    .blockBytes = sizeof(BlockQ5K), .mAt = offsetof(BlockQ5K, dmin), .highest = 31,
    .codes = {{{offsetof(BlockQ5K, nibbles), 4, 0, 32}, {offsetof(BlockQ5K, high), 1, 4, 32}}},
    .highestMultiplier = 63,
    .quick = {12, 0, -4, 3, 2, 2, 1}, .thorough = {40, 0, -6, 5, 4, 3, 4}};
inline constexpr Layout kQ4K{
    .blockBytes = sizeof(BlockQ4K), .mAt = offsetof(BlockQ4K, dmin), .highest = 15,
    .codes = {{{offsetof(BlockQ4K, nibbles), 4, 0, 32}}},
    .highestMultiplier = 63,
    .quick = {12, 0, -7, 7, 2, 2, 1}, .thorough = {40, 0, -9, 11, 4, 3, 4}};
inline constexpr Layout kQ3K{
    .blockBytes = sizeof(BlockQ3K), .dAt = offsetof(BlockQ3K, d),
    .groupValues = 16, .lowest = -4, .highest = 3, .zeroPoint = 4,
    .codes = {{{offsetof(BlockQ3K, pairs), 2, 0, 32}, {offsetof(BlockQ3K, high), 1, 2, 32}}},
    .lowestMultiplier = -32, .highestMultiplier = 31, .multiplierZero = 32,
    .multipliers = {{{offsetof(BlockQ3K, scales), 4, 0, 8}, {offsetof(BlockQ3K, scales) + 8, 2, 4, 4}}},
    .quick = {6, 4, -20, 40, 2, 1, 1}, .thorough = {14, 10, -30, 70, 3, 1, 4}};
inline constexpr Layout kQ2K{
    .blockBytes = sizeof(BlockQ2K), .dAt = offsetof(BlockQ2K, d), .mAt = offsetof(BlockQ2K, dmin),
    .groupValues = 16, .highest = 3,
    .codes = {{{offsetof(BlockQ2K, pairs), 2, 0, 32}}},
    .highestMultiplier = 15,
    .multipliers = {{{offsetof(BlockQ2K, scales), 4, 0, 16}}},
    .quick = {8, 0, -5, 40, 2, 2, 1}, .thorough = {24, 0, -20, 58, 3, 3, 6}};
inline constexpr Layout kIq4Nl{
    .blockBytes = sizeof(BlockIq4Nl),
    .lowest = kIq4Levels.front(), .highest = kIq4Levels.back(), .codebook = true,
    .codes = {{{offsetof(BlockIq4Nl, nibbles), 4, 0, 16}}},
    .quick = {7, 5, -18, 18}, .thorough = {20, 16, -25, 40}};
inline constexpr Layout kIq4Xs{
    .blockBytes = sizeof(BlockIq4Xs),
    .lowest = kIq4Levels.front(), .highest = kIq4Levels.back(), .codebook = true,
    .codes = {{{offsetof(BlockIq4Xs, nibbles), 4, 0, 16}}},
    .lowestMultiplier = -32, .highestMultiplier = 31, .multiplierZero = 32,
    .multipliers = {{{offsetof(BlockIq4Xs, scaleNibbles), 4, 0, 1}, {offsetof(BlockIq4Xs, scalePairs), 2, 4, 1}}},
    .quick = {7, 5, -18, 18, 2, 1, 1}, .thorough = {20, 16, -25, 40, 3, 1, 4}};
// clang-format on

}  // namespace quantscope::gguf
