#include "quantscope/matmul/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"

namespace quantscope::matmul {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
/// Rows are scored a batch at a time, so that their scores are still in the cache when the best are picked.
constexpr std::size_t kBatchScores = std::size_t{1} << 18;
constexpr std::size_t kBatchRows = std::size_t{1} << 14;

/// The best rows so far for one query, with the worst on top. Distances are negated.
struct Heap {
  std::int32_t* indices;
  float* scores;
  std::size_t size;

  void replaceTop(std::int32_t index, float score) const {
    const auto isWorse = [this](std::size_t at, std::int32_t otherIndex, float other) {
      return scores[at] < other || (scores[at] == other && indices[at] > otherIndex);
    };
    std::size_t at = 0;
    for (std::size_t child = 1; child < size; at = child, child = 2 * at + 1) {
      if (child + 1 < size && isWorse(child + 1, indices[child], scores[child])) ++child;
      if (!isWorse(child, index, score)) break;
      indices[at] = indices[child];
      scores[at] = scores[child];
    }
    indices[at] = index;
    scores[at] = score;
  }

  void sort() {
    while (size > 1) {
      const std::int32_t index = std::exchange(indices[--size], indices[0]);
      replaceTop(index, std::exchange(scores[size], scores[0]));
    }
  }
};

class Scan {
 public:
  Scan(const Weights& weights, Rows<const float> queries, const Search& request, Matches matches)
      : weights_(weights),
        queries_(queries),
        request_(request),
        matches_(matches),
        row_(weights.scheme(), weights.columns()) {
    using kernels::kPanelRows;
    const std::size_t most =
        request.candidates.empty() ? weights.rows() : std::min(request.candidates.size(), kBatchRows) * kPanelRows;
    batchRows_ = (std::min({most, kBatchRows, kBatchScores / queries.count}) / kPanelRows + 1) * kPanelRows;
    scores_ = std::make_unique<float[]>(batchRows_ * queries.count);
  }

  void run() {
    std::span candidates = request_.candidates;
    const bool scansAll = candidates.empty();
    std::size_t first = 0;
    for (const Store* store = weights_.stores(); store != nullptr; store = store->next) {
      const std::size_t unit = store->panelRows();
      for (std::size_t at = 0; scansAll && at < store->rows(); at += batchRows_) {
        const std::size_t count = std::min(batchRows_, store->rows() - at);
        const std::uint8_t* wanted = request_.wanted == nullptr ? nullptr : request_.wanted + first + at;
        score(*store, {store->panels().subspan(at / unit, (count + unit - 1) / unit), count, wanted}, first + at,
              nullptr);
      }
      // A kernel takes the whole panel that a candidate lies in.
      const auto isHere = [&] { return !candidates.empty() && candidates.front() - first < store->rows(); };
      while (isHere()) {
        const auto panels = std::make_unique<Panel[]>(batchRows_ / unit);
        const auto wanted = std::make_unique<std::uint8_t[]>(batchRows_);
        const auto indices = std::make_unique_for_overwrite<std::int32_t[]>(batchRows_);
        std::size_t count = 0;
        for (; isHere() && count * unit < batchRows_; candidates = candidates.subspan(1)) {
          const std::size_t local = candidates.front() - first;
          const Panel panel = store->panels()[local / unit];
          if (count == 0 || unit == 1 || panels[count - 1].lines != panel.lines) panels[count++] = panel;
          const std::size_t place = (count - 1) * unit + local % unit;
          wanted[place] = 1;
          indices[place] = candidates.front();
        }
        score(*store, {{panels.get(), count}, count * unit, wanted.get()}, 0, indices.get());
      }
      first += store->rows();
    }
  }

  [[nodiscard]] Heap heapOf(std::size_t query) const {
    return {&matches_.indices[query * request_.count], &matches_.scores[query * request_.count], request_.count};
  }

 private:
  /// The selected rows have those indices, or else the ones from `first` on.
  void score(const Store& store, const Selection& rows, std::size_t first, const std::int32_t* indices) {
    const Results<float> out = {scores_.get(), batchRows_};
    if (request_.metric == Metric::hamming) {
      static_cast<const BitStore&>(store).compare(rows, queries_, out);
    } else {
      store.multiply(rows, queries_, out);
    }
    const Store::Accuracy accuracy = store.accuracy();
    for (std::size_t query = 0; query < queries_.count; ++query) pick(query, accuracy, rows, first, indices);
  }

  /// An l2 distance from the norms and the product would lose its digits for near rows. So those only rule out the rows
  /// that are too far whatever the product's error, and the others are decoded and subtracted.
  void pick(std::size_t query, Store::Accuracy accuracy, const Selection& rows, std::size_t first,
            const std::int32_t* indices) {
    constexpr double kUnderflow = 1e-36;
    const kernels::Reduce& reduce = kernels::active<kernels::Reduce>();
    const Metric metric = request_.metric;
    const Heap heap = heapOf(query);
    const std::span<const float> x = {queries_.row(query), queries_.columns};
    const float* scores = &scores_[query * batchRows_];
    const float* norms = weights_.norms().data();
    const std::size_t count = rows.count;
    const bool skips = indices == nullptr && (metric == Metric::hamming || reduce.allFinite({scores, count}));
    const double half = (1 - accuracy.error) / 2;
    const double length = metric == Metric::l2 ? normOf(x) : 0;
    const double base = length * (half * length - accuracy.error * accuracy.reach) - kUnderflow;
    for (std::size_t at = 0; at < count; ++at) {
      const float bar = heap.scores[0];
      const double least = base - 0.5 * bar * bar;
      if (skips && metric == Metric::cosine) {
        while (at < count && scores[at] < static_cast<double>(bar) * norms[first + at]) ++at;
      } else if (skips && metric == Metric::l2) {
        while (at < count && scores[at] < least + half * norms[first + at] * norms[first + at]) ++at;
      } else if (skips) {
        while (at < count && scores[at] <= bar) ++at;
      }
      if (at == count || (rows.wanted != nullptr && rows.wanted[at] == 0)) continue;
      const std::size_t index = indices != nullptr ? indices[at] : first + at;
      const float norm = norms[index];
      if (norm < 0) continue;
      float score = scores[at];
      if (metric == Metric::l2) {
        if (std::isfinite(score) && score < least + half * norm * norm) continue;
        weights_.read(index, row_);
        row_.decode();
        const double distance = std::sqrt(reduce.squaredError(x, row_.values.data(), nullptr));
        score = distance <= std::numeric_limits<float>::max() ? static_cast<float>(-distance) : kInfinity;
      }
      if (!std::isfinite(score)) failFloatOverflow(queries_.first + query, index);
      if (metric == Metric::cosine) score = norm > 0 ? std::clamp(score / norm, -1.0F, 1.0F) : 0;
      if (score > bar) heap.replaceTop(static_cast<std::int32_t>(index), score);
    }
  }

  const Weights& weights_;
  Rows<const float> queries_;
  const Search& request_;
  Matches matches_;
  Row row_;
  std::size_t batchRows_;
  std::unique_ptr<float[]> scores_;
};

}  // namespace

void search(const Weights& weights, Rows<const float> queries, const Search& request, Matches matches) {
  weights.checkLength(queries.columns, "the query");
  checkFinite(queries, "the query");
  const std::size_t places = toSize(Index{queries.count} * request.count);
  if (places == 0) return;
  for (std::size_t i = 0; i < places; ++i) {
    matches.indices[i] = -1;
    matches.scores[i] = -kInfinity;
  }
  const auto scaled = std::make_unique_for_overwrite<float[]>(queries.size());
  for (std::size_t query = 0, at = 0; query < queries.count; ++query) {
    const std::span values(queries.row(query), queries.columns);
    const double norm = request.metric == Metric::cosine ? normOf(values) : 0;
    for (const float value : values) scaled[at++] = norm > 0 ? static_cast<float>(value / norm) : value;
  }
  queries.data = scaled.get();
  Scan scan(weights, queries, request, matches);
  scan.run();
  for (std::size_t query = 0; query < queries.count; ++query) scan.heapOf(query).sort();
  for (std::size_t i = 0; request.metric >= Metric::l2 && i < places; ++i)
    matches.scores[i] = std::abs(matches.scores[i]);
}

}  // namespace quantscope::matmul
