// A greedy walk along each item's convex hull gives a good selection and a price for a byte. At that price every other
// option has a known regret, and a dynamic program tries only the changes whose regrets could still pay off.
#include "quantscope/analysis/knapsack.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "quantscope/error.hpp"

namespace quantscope {
namespace {

using Options = std::vector<std::int32_t>;
constexpr std::int32_t kNone = -1;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A move of one item to another option. Sorted by key, then by item, then by `order`.
struct Step {
  double key;
  std::int32_t item;
  std::int32_t order;
  std::int32_t from;
  std::int32_t to;
};

void sortSteps(std::vector<Step>& steps) {
  const auto before = [](const Step& a, const Step& b) {
    if (a.key != b.key) return a.key < b.key;
    return a.item != b.item ? a.item < b.item : a.order < b.order;
  };
  // A heap sort is a fraction of std::sort's code.
  std::ranges::make_heap(steps, before);
  std::ranges::sort_heap(steps, before);
}

/// A whole selection: the base, with the changes on the trail that ends at `change`.
struct State {
  double bytes;
  double cost;
  std::int32_t change;
};

struct Change {
  std::int32_t previous;
  std::int32_t item;
  std::int32_t option;
};

class Solver {
 public:
  Solver(const Knapsack& problem, double budget)
      : first_(problem.first.data()),
        bytes_(problem.bytes.data()),
        costs_(problem.costs.data()),
        items_(static_cast<std::int32_t>(problem.first.size()) - 1),
        budget_(budget) {}

  Selection run(std::size_t effort) {
    Options smallest(items_);
    for (std::int32_t item = 0; item < items_; ++item) smallest[item] = addHull(item);
    const double least = total(bytes_, smallest);
    if (!(least <= budget_)) fail(ErrorCode::invalidArgument, {"The budget is below the minimum of ", least, " bytes"});
    sortSteps(steps_);

    Options base = smallest;
    const Step* blocked = climb(base, true);
    if (blocked == nullptr) return {.options = base};
    price_ = -blocked->key;

    // Two starting points, so that one huge item cannot leave the search far from the optimum.
    best_ = base;
    climb(best_, false);
    smallest[blocked->item] = blocked->to;
    if (total(bytes_, smallest) <= budget_) {
      climb(smallest, false);
      if (total(costs_, smallest) < total(costs_, best_)) best_ = smallest;
    }
    const bool optimal = search(base, effort);
    return {.options = best_, .optimal = optimal};
  }

 private:
  static double total(const double* values, const Options& options) {
    double sum = 0;
    for (const std::int32_t option : options) sum += values[option];
    return sum;
  }

  /// Adds the steps along an item's lower convex hull, keyed by slope, and returns the option where it starts.
  std::int32_t addHull(std::int32_t item) {
    std::int32_t start = first_[item];
    for (std::int32_t o = start + 1; o < first_[item + 1]; ++o) {
      if (bytes_[o] < bytes_[start] || (bytes_[o] == bytes_[start] && costs_[o] < costs_[start])) start = o;
    }
    Step last{.key = -kInfinity, .item = item, .order = 0, .from = kNone, .to = start};
    while (true) {
      Step next{.key = 0, .item = item, .order = last.order + 1, .from = last.to, .to = kNone};
      for (std::int32_t o = first_[item]; o < first_[item + 1]; ++o) {
        if (bytes_[o] <= bytes_[next.from]) continue;
        const double slope = (costs_[o] - costs_[next.from]) / (bytes_[o] - bytes_[next.from]);
        if (slope >= next.key) continue;
        next.key = slope;
        next.to = o;
      }
      if (next.to == kNone) return start;
      next.key = std::max(next.key, last.key);  // Rounding must not put a step before the one that it follows.
      steps_.push_back(next);
      last = next;
    }
  }

  /// Takes the steps that fit, steepest first. Returns the first that does not if asked to stop there, or else null.
  const Step* climb(Options& options, bool stopWhenBlocked) const {
    double room = budget_ - total(bytes_, options);
    for (const Step& step : steps_) {
      if (options[step.item] != step.from) continue;
      const double growth = bytes_[step.to] - bytes_[step.from];
      if (growth <= room) {
        room -= growth;
        options[step.item] = step.to;
      } else if (stopWhenBlocked) {
        return &step;
      }
    }
    return nullptr;
  }

  /// What a move from the base adds to the cost beyond the price of its bytes. Never negative, but for rounding.
  [[nodiscard]] double regret(std::int32_t from, std::int32_t to) const {
    return costs_[to] - costs_[from] + price_ * (bytes_[to] - bytes_[from]);
  }

  /// No selection that fits, and that is reached from this one by more changes, costs less than this.
  [[nodiscard]] double bound(const State& state) const { return state.cost + price_ * (state.bytes - budget_); }

  /// The items that have a choice, keyed by their least regret.
  [[nodiscard]] std::vector<Step> byRegret(const Options& base) const {
    std::vector<Step> items;
    for (std::int32_t item = 0; item < items_; ++item) {
      double least = kInfinity;
      for (std::int32_t o = first_[item]; o < first_[item + 1]; ++o) {
        if (o != base[item]) least = std::min(least, regret(base[item], o));
      }
      if (least < kInfinity) items.push_back({.key = least, .item = item, .order = 0, .from = base[item], .to = kNone});
    }
    sortSteps(items);
    return items;
  }

  /// Merges `sources`, with one item moved, into `front`. Both are in order of rising bytes and falling cost.
  void merge(std::vector<State>& front, const std::vector<State>& sources, const Step& move) {
    merged_.clear();
    const auto admits = [&](const State& state) {
      return bound(state) < bestState_.cost && (merged_.empty() || state.cost < merged_.back().cost);
    };
    auto old = front.begin();
    for (const State& source : sources) {
      State moved{.bytes = source.bytes + bytes_[move.to] - bytes_[move.from],
                  .cost = source.cost + (costs_[move.to] - costs_[move.from]),
                  .change = static_cast<std::int32_t>(changes_.size())};
      for (; old != front.end(); ++old) {
        if (old->bytes > moved.bytes || (old->bytes == moved.bytes && old->cost > moved.cost)) break;
        if (admits(*old)) merged_.push_back(*old);
      }
      if (!admits(moved)) continue;
      changes_.push_back({.previous = source.change, .item = move.item, .option = move.to});
      merged_.push_back(moved);
      if (moved.bytes <= budget_ && moved.cost < bestState_.cost) bestState_ = moved;
    }
    for (; old != front.end(); ++old) {
      if (admits(*old)) merged_.push_back(*old);
    }
    front.swap(merged_);
  }

  /// Improves best_, and returns whether it is now known to be optimal.
  bool search(const Options& base, std::size_t effort) {
    const State origin{.bytes = total(bytes_, base), .cost = total(costs_, base), .change = kNone};
    bestState_ = {.bytes = 0, .cost = total(costs_, best_), .change = kNone};
    std::vector<State> front{origin};
    std::size_t spent = 0;
    for (Step move : byRegret(base)) {
      if (bound(origin) + move.key >= bestState_.cost || spent >= effort) break;
      const std::vector<State> sources = front;
      for (move.to = first_[move.item]; move.to < first_[move.item + 1] && spent < effort; ++move.to) {
        if (move.to == move.from || bound(origin) + regret(move.from, move.to) >= bestState_.cost) continue;
        merge(front, sources, move);
        spent += sources.size();
      }
    }
    if (bestState_.change != kNone) best_ = base;
    for (std::int32_t at = bestState_.change; at != kNone; at = changes_[at].previous) {
      best_[changes_[at].item] = changes_[at].option;
    }
    return spent < effort;
  }

  const std::int32_t* first_;
  const double* bytes_;
  const double* costs_;
  std::int32_t items_;
  double budget_;
  double price_ = 0;
  std::vector<Step> steps_;
  Options best_;
  State bestState_{};
  std::vector<Change> changes_;
  std::vector<State> merged_;
};

}  // namespace

Selection solve(const Knapsack& problem, double budget, std::size_t effort) {
  const auto& [first, bytes, costs] = problem;
  bool valid = !first.empty() && first.front() == 0 && static_cast<std::size_t>(first.back()) == bytes.size() &&
               bytes.size() == costs.size();
  for (std::size_t i = 1; valid && i < first.size(); ++i) valid = first[i - 1] < first[i];
  for (std::size_t i = 0; valid && i < bytes.size(); ++i) valid = std::isfinite(bytes[i]) && std::isfinite(costs[i]);
  if (!valid) fail(ErrorCode::invalidArgument, {"Every tensor needs an option with a finite size and error"});
  return Solver(problem, budget).run(effort);
}

}  // namespace quantscope
