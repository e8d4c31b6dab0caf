#include "quantscope/analysis/knapsack.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "quantscope/error.hpp"
#include "support.hpp"

using namespace quantscope;

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Problem {
  std::vector<std::int32_t> first{0};
  std::vector<double> bytes;
  std::vector<double> costs;

  void add(double size, double cost) {
    bytes.push_back(size);
    costs.push_back(cost);
  }
  void endItem() { first.push_back(static_cast<std::int32_t>(bytes.size())); }
  [[nodiscard]] Knapsack view() const { return {.first = first, .bytes = bytes, .costs = costs}; }
};

/// The cost of a selection, or infinity if it is not one option for each item within the budget.
double costOf(const Problem& problem, const std::vector<std::int32_t>& options, double budget) {
  if (options.size() + 1 != problem.first.size()) return kInfinity;
  double cost = 0;
  for (std::size_t item = 0; item < options.size(); ++item) {
    if (options[item] < problem.first[item] || options[item] >= problem.first[item + 1]) return kInfinity;
    budget -= problem.bytes[options[item]];
    cost += problem.costs[options[item]];
  }
  return budget >= 0 ? cost : kInfinity;
}

double bruteForce(const Problem& problem, double budget) {
  std::vector<std::int32_t> options(problem.first.begin(), problem.first.end() - 1);
  double best = kInfinity;
  while (true) {
    best = std::min(best, costOf(problem, options, budget));
    std::size_t item = 0;
    for (; item < options.size() && ++options[item] == problem.first[item + 1]; ++item) {
      options[item] = problem.first[item];
    }
    if (item == options.size()) return best;
  }
}

/// Tensors whose error falls fourfold with each bit. The first is `giant` times the size of a usual one.
Problem modelLike(int items, double giant, test::Random& random) {
  Problem problem;
  for (int item = 0; item < items; ++item) {
    const double size = (item == 0 ? giant : 1) * static_cast<double>(1000 + random.bits() % 1000);
    const double weight = size * static_cast<double>(10 + random.bits() % 40);
    for (const int bits : {2, 3, 4, 5, 6, 8, 16}) problem.add(size * bits, weight * std::pow(4.0, -bits));
    problem.endItem();
  }
  return problem;
}

double smallestBytes(const Problem& problem) {
  double sum = 0;
  for (std::size_t item = 0; item + 1 < problem.first.size(); ++item) sum += problem.bytes[problem.first[item]];
  return sum;
}

}  // namespace

TEST_CASE("knapsack: equals brute force, with ties, duplicates and dominated options", "[knapsack]") {
  test::Random random(1);
  int solved = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    const unsigned spread = trial % 2 == 0 ? 6 : 1000;
    const unsigned items = 1 + random.bits() % 6;
    Problem problem;
    for (unsigned item = 0; item < items; ++item) {
      for (unsigned left = 1 + random.bits() % 4; left > 0; --left) {
        const auto size = static_cast<double>(random.bits() % spread);
        problem.add(size, static_cast<double>(random.bits() % spread));
      }
      problem.endItem();
    }
    const auto budget = static_cast<double>(random.bits() % (spread * items));
    const double expected = bruteForce(problem, budget);
    CAPTURE(trial);
    if (expected == kInfinity) {
      REQUIRE_THROWS_AS(solve(problem.view(), budget), Error);
      continue;
    }
    const Selection selection = solve(problem.view(), budget);
    REQUIRE(selection.optimal);
    REQUIRE(costOf(problem, selection.options, budget) == expected);
    ++solved;
  }
  CHECK(solved > 2000);
}

TEST_CASE("knapsack: equals brute force on model-like costs, where greed alone does not", "[knapsack]") {
  test::Random random(2);
  int greedyLosses = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const Problem problem = modelLike(5, trial % 2 == 0 ? 1 : 5, random);
    const double budget = std::floor(smallestBytes(problem) * (1 + trial / 120.0));
    const double expected = bruteForce(problem, budget);
    REQUIRE(costOf(problem, solve(problem.view(), budget).options, budget) == Approx(expected).epsilon(1e-12));
    if (costOf(problem, solve(problem.view(), budget, 0).options, budget) > expected * (1 + 1e-9)) ++greedyLosses;
  }
  CHECK(greedyLosses > 5);
}

TEST_CASE("knapsack: a search cut short still fits, and is close, beside one giant item", "[knapsack]") {
  test::Random random(3);
  const Problem problem = modelLike(300, 100, random);
  int cutShort = 0;
  for (int step = 1; step <= 12; ++step) {
    const double budget = std::floor(smallestBytes(problem) * (1 + step / 8.0));
    const Selection quick = solve(problem.view(), budget, 100);
    if (!quick.optimal) ++cutShort;
    const double thorough = costOf(problem, solve(problem.view(), budget).options, budget);
    REQUIRE(thorough < kInfinity);
    CHECK(costOf(problem, quick.options, budget) <= thorough * 1.002);
  }
  CHECK(cutShort > 0);
}

TEST_CASE("knapsack: takes no items and an infinite budget, and refuses a malformed problem", "[knapsack]") {
  Problem problem;
  CHECK(solve(problem.view(), 0).options.empty());
  problem.add(1, 5);
  problem.add(9, 0);
  problem.add(7, 0);
  problem.endItem();
  CHECK(solve(problem.view(), kInfinity).options == std::vector<std::int32_t>{2});
  problem.costs[1] = std::nan("");
  CHECK_THROWS_AS(solve(problem.view(), 10), Error);
  problem.costs[1] = 0;
  problem.endItem();
  CHECK_THROWS_AS(solve(problem.view(), 10), Error);
}
