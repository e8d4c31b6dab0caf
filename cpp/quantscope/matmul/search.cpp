#include "quantscope/matmul/search.hpp"

#include <algorithm>
#include <limits>

namespace quantscope::matmul {
namespace {

struct Match {
  float score;
  std::int32_t index;
};

bool better(const Match& a, const Match& b) { return a.score > b.score || (a.score == b.score && a.index < b.index); }

std::vector<float> scoresOf(const Weights& weights, std::span<const float> query, Metric metric,
                            const std::uint8_t* wanted) {
  weights.checkLength(query.size(), "the query");
  checkFinite({query.data(), 1, query.size()}, "the query");
  std::vector<float> scaled(query.begin(), query.end());
  const double norm = metric == Metric::cosine ? normOf(query) : 0;
  for (float& value : scaled) value = norm > 0 ? static_cast<float>(value / norm) : value;
  std::vector<float> scores(weights.rows());
  weights.multiply({scaled.data(), 1, scaled.size()}, scores, wanted);
  return scores;
}

}  // namespace

Matches search(const Weights& weights, std::span<const float> query, std::size_t count, Metric metric,
               const std::uint8_t* wanted) {
  const std::vector<float> scores = scoresOf(weights, query, metric, wanted);
  const float* norms = metric == Metric::cosine ? weights.norms().data() : nullptr;
  std::vector<Match> heap;  // The worst is on top.
  float bar = -std::numeric_limits<float>::infinity();
  for (std::size_t row = 0, end = count > 0 ? scores.size() : 0; row < end; ++row) {
    float score = scores[row];
    if (norms != nullptr) {
      if (score < static_cast<double>(bar) * norms[row]) continue;  // Exact, and it spares most rows the division.
      score = norms[row] > 0 ? std::clamp(score / norms[row], -1.0F, 1.0F) : 0;
    }
    if (score <= bar || (wanted != nullptr && wanted[row] == 0)) continue;
    if (heap.size() == count) {
      std::pop_heap(heap.begin(), heap.end(), better);
      heap.pop_back();
    }
    heap.push_back({score, static_cast<std::int32_t>(row)});
    std::push_heap(heap.begin(), heap.end(), better);
    if (heap.size() == count) bar = heap.front().score;
  }
  Matches matches = {std::vector<std::int32_t>(heap.size()), std::vector<float>(heap.size())};
  for (; !heap.empty(); heap.pop_back()) {
    std::pop_heap(heap.begin(), heap.end(), better);
    matches.indices[heap.size() - 1] = heap.back().index;
    matches.scores[heap.size() - 1] = heap.back().score;
  }
  return matches;
}

}  // namespace quantscope::matmul
