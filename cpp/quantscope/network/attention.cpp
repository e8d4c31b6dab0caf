#include "quantscope/network/attention.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "quantscope/kernels/matmul/scaling.hpp"
#include "quantscope/network/head_vectors.hpp"

namespace quantscope::network {
namespace {

using namespace kernels;

/// How far a pair is slowed, from 0 to 1. YaRN blends between the waves that turn 32 times in its context and once.
double slowing(const Rotation& rotation, std::size_t pair) {
  if (rotation.yarnContext == 0) return 1;
  const auto dimensions = static_cast<double>(rotation.dimensions);
  const auto pairThatTurns = [&](double times) {
    return dimensions * std::log(rotation.yarnContext / (2 * std::numbers::pi * times)) / (2 * std::log(rotation.base));
  };
  const double low = std::max(std::floor(pairThatTurns(32)), 0.0);
  const double high = std::min(std::ceil(pairThatTurns(1)), dimensions - 1);
  return std::clamp((static_cast<double>(pair) - low) / std::max(high - low, 0.001), 0.0, 1.0);
}

double frequencyOf(const Rotation& rotation, std::size_t pair) {
  const double plain =
      std::pow(rotation.base, -2.0 * static_cast<double>(pair) / static_cast<double>(rotation.dimensions));
  const double slowed = slowing(rotation, pair);
  return plain * (1 - slowed + slowed / rotation.stretch) / (rotation.divisors.empty() ? 1 : rotation.divisors[pair]);
}

/// Consecutive tokens of a window, of which the window's last may repeat.
using Tokens = Block<std::size_t>;

/// One window's tokens: where their heads lie, and which see which.
class Sight {
 public:
  Sight(const Heads& heads, std::size_t reach, Window window) : heads_(heads), reach_(reach), window_(window) {}

  [[nodiscard]] Tokens blockAt(std::size_t first) const {
    Tokens tokens;
    for (std::size_t i = 0; i < kBlockRows; ++i) tokens[i] = std::min(first + i, window_.length - 1);
    return tokens;
  }
  [[nodiscard]] float* at(const Matrix& matrix, std::size_t token, std::size_t head) const {
    return &matrix[window_.first + token][head * heads_.size];
  }
  [[nodiscard]] Block<float*> at(const Matrix& matrix, const Tokens& tokens, std::size_t head) const {
    Block<float*> rows;
    std::ranges::transform(tokens, rows.begin(), [&](std::size_t token) { return at(matrix, token, head); });
    return rows;
  }
  template <class Vectors>
  void load(Vectors& vectors, const Matrix& matrix, std::size_t head) const {
    for (std::size_t token = 0; token < window_.length; ++token) vectors.keep(token, at(matrix, token, head));
  }

  /// The tokens that any of those from `first` to `last` sees.
  [[nodiscard]] Window seenBy(std::size_t first, std::size_t last) const {
    const std::size_t start = reach_ > 0 && first >= reach_ ? first + 1 - reach_ : 0;
    return {start, (heads_.causal ? last + 1 : window_.length) - start};
  }
  [[nodiscard]] Window seenBy(const Tokens& tokens) const { return seenBy(tokens.front(), tokens.back()); }
  /// Takes in all the tokens that see any of them.
  [[nodiscard]] Window seeing(const Tokens& tokens) const {
    const std::size_t first = heads_.causal ? tokens[0] : 0;
    return {first, window_.length - first};
  }

  /// Turns the tokens' dot products into the numerators of their softmax, which are zero where only others see. Gives
  /// what to multiply them by.
  [[nodiscard]] Block<float> exponentiate(const Block<float*>& scores, const Tokens& tokens) const {
    const Window all = seenBy(tokens);
    Block<float> inverses{};
    for (std::size_t i = 0; i < kBlockRows; ++i) {
      const Window seen = seenBy(tokens[i], tokens[i]);
      const std::span own(scores[i] + seen.first, seen.length);
      inverses[i] = 1 / curves_.exponentiate(own, curves_.largest(own), heads_.scale, own.data());
      std::fill(scores[i] + all.first, own.data(), 0.0F);
      std::fill(scores[i] + seen.end(), scores[i] + all.end(), 0.0F);
    }
    return inverses;
  }

 private:
  const Curves& curves_ = active<Curves>();
  const Heads& heads_;
  std::size_t reach_;
  Window window_;
};

/// The backward pass in one window. With p the softmax and g the gradient of the result, the scores have the gradient
/// s = scale × p × (g · v − its mean under p). The queries' is s · k, the keys' sᵀ · q, and the values' pᵀ · g.
class BackwardAttention {
 public:
  BackwardAttention(const Heads& heads, std::size_t reach, Window window, const Matrix& qkv, const Matrix& gradient)
      : heads_(heads), sight_(heads, reach, window), length_(window.length), qkv_(qkv), gradient_(gradient) {
    // The spare columns keep the rows out of one set of the cache.
    shares_.clear(length_, length_ + kPanelRows);
    slopes_.clear(length_, length_ + kPanelRows);
  }

  void run(const Matrix& outGradient) {
    const std::size_t group = heads_.queries / heads_.keys;
    for (std::size_t head = 0; head < heads_.queries; ++head) {
      const std::size_t key = heads_.queries + head / group;
      const std::size_t value = key + heads_.keys;
      if (head % group == 0) sight_.load(keys_, qkv_, key);
      if (head % group == 0) sight_.load(values_, qkv_, value);
      sight_.load(mixed_, qkv_, key);
      for (std::size_t token = 0; token < length_; token += kBlockRows)
        followQueries(sight_.blockAt(token), head, outGradient);
      sight_.load(mixed_, qkv_, head);
      gather(slopes_, key);
      sight_.load(mixed_, outGradient, head);
      gather(shares_, value);
    }
  }

 private:
  void followQueries(const Tokens& tokens, std::size_t head, const Matrix& outGradient) {
    const Window seen = sight_.seenBy(tokens);
    const std::array p = keys_.dots(sight_.at(qkv_, tokens, head), seen);
    const std::array inverses = sight_.exponentiate(p, tokens);
    const std::array s = values_.dots(sight_.at(outGradient, tokens, head), seen);
    for (std::size_t i = 0; i < kBlockRows; ++i) {
      const float inverse = inverses[i];
      const float mean = active<ScalingKernels>().dot(p[i] + seen.first, s[i] + seen.first, seen.length) * inverse;
      for (std::size_t other = seen.first; other < seen.end(); ++other) {
        const float share = shares_[other][tokens[i]] = p[i][other] * inverse;
        slopes_[other][tokens[i]] = s[i][other] = heads_.scale * share * (s[i][other] - mean);
      }
    }
    mixed_.mix(s, seen,
               [&](std::size_t i, std::size_t j, float sum) { sight_.at(gradient_, tokens[i], head)[j] = sum; });
  }

  /// Adds to a key's or a value's gradient, since several heads may share it.
  void gather(const Matrix& weights, std::size_t head) const {
    for (std::size_t token = 0; token < length_; token += kBlockRows) {
      const Tokens tokens = sight_.blockAt(token);
      const auto add = [&](std::size_t i, std::size_t j, float sum) {
        if (token + i < length_) sight_.at(gradient_, token + i, head)[j] += sum;
      };
      Block<float*> rows;
      std::ranges::transform(tokens, rows.begin(), [&](std::size_t each) { return weights[each].data(); });
      mixed_.mix(rows, sight_.seeing(tokens), add);
    }
  }

  const Heads& heads_;
  Sight sight_;
  std::size_t length_;
  const Matrix& qkv_;
  const Matrix& gradient_;
  DottedVectors keys_{heads_.size, length_};
  DottedVectors values_{heads_.size, length_};
  MixedVectors mixed_{heads_.size, length_};
  Matrix shares_, slopes_;  ///< pᵀ and sᵀ.
};

}  // namespace

void rotate(const Rotation& rotation, const Heads& heads, std::span<const Window> windows, Matrix& qkv,
            bool backwards) {
  const std::size_t pairs = rotation.dimensions / 2;
  const double gain = rotation.yarnContext > 0 && rotation.stretch > 1 ? 1 + 0.1 * std::log(rotation.stretch) : 1;
  std::vector<double> frequencies(pairs);
  for (std::size_t pair = 0; pair < pairs; ++pair) frequencies[pair] = frequencyOf(rotation, pair);
  std::vector<std::array<float, 2>> turns(pairs);
  for (std::size_t position = 0, end = std::ranges::max(windows, {}, &Window::length).length; position < end;
       ++position) {
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      const double angle = (backwards ? -1 : 1) * static_cast<double>(position) * frequencies[pair];
      turns[pair] = {static_cast<float>(gain * std::cos(angle)), static_cast<float>(gain * std::sin(angle))};
    }
    for (const Window& window : windows) {
      for (std::size_t head = 0; head < heads.queries + heads.keys && position < window.length; ++head) {
        float* values = &qkv[window.first + position][head * heads.size];
        for (std::size_t pair = 0; pair < pairs; ++pair) {
          float& a = values[rotation.pairsHalves ? pair : 2 * pair];
          float& b = values[rotation.pairsHalves ? pairs + pair : 2 * pair + 1];
          const auto [cosine, sine] = turns[pair];
          std::tie(a, b) = std::pair(a * cosine - b * sine, a * sine + b * cosine);
        }
      }
    }
  }
}

void attend(const Heads& heads, std::size_t reach, std::span<const Window> windows, const Matrix& qkv, Matrix& out) {
  out.resize(qkv.rows(), heads.queries * heads.size);
  const std::size_t group = heads.queries / heads.keys;
  for (const Window& window : windows) {
    const Sight sight(heads, reach, window);
    DottedVectors keys(heads.size, window.length);
    MixedVectors values(heads.size, window.length);
    for (std::size_t head = 0; head < heads.queries; ++head) {
      if (head % group == 0) sight.load(keys, qkv, heads.queries + head / group);
      if (head % group == 0) sight.load(values, qkv, heads.queries + heads.keys + head / group);
      for (std::size_t token = 0; token < window.length; token += kBlockRows) {
        const Tokens tokens = sight.blockAt(token);
        const std::array scores = keys.dots(sight.at(qkv, tokens, head), sight.seenBy(tokens));
        const std::array inverses = sight.exponentiate(scores, tokens);
        const std::array results = sight.at(out, tokens, head);
        values.mix(scores, sight.seenBy(tokens),
                   [&](std::size_t i, std::size_t j, float sum) { results[i][j] = sum * inverses[i]; });
      }
    }
  }
}

void attendBackwards(const Heads& heads, std::size_t reach, std::span<const Window> windows, const Matrix& qkv,
                     const Matrix& outGradient, Matrix& gradient) {
  gradient.clear(qkv.rows(), qkv.columns());
  for (const Window& window : windows) BackwardAttention(heads, reach, window, qkv, gradient).run(outGradient);
}

}  // namespace quantscope::network
