#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace quantscope {

/// Items that must each take exactly one of their options. Item i has the options from first[i] up to first[i + 1].
struct Knapsack {
  std::span<const std::int32_t> first;
  std::span<const double> bytes;  ///< Whole numbers, so that their sums are exact.
  std::span<const double> costs;
};

struct Selection {
  std::vector<std::int32_t> options;  ///< For each item, an index into `bytes` and `costs`.
  bool optimal = true;                ///< False if the search ran out of effort before proving it.
};

inline constexpr std::size_t kDefaultEffort = 1'000'000;

/// The options with the least total cost whose bytes fit the budget. The search stops after `effort` partial solutions
/// and gives the best so far, which always fits. A budget below the smallest options' total is an error.
Selection solve(const Knapsack& problem, double budget, std::size_t effort = kDefaultEffort);

}  // namespace quantscope
