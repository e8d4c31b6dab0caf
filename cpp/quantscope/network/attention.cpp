#include "quantscope/network/attention.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "quantscope/kernels/matmul/floats.hpp"
#include "quantscope/kernels/path.hpp"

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

/// The keys and values of one head in one window, as panels: keys 16 tokens at a time, and values 16 dimensions.
class Memory {
 public:
  Memory(std::size_t size, std::size_t length)
      : size_(size),
        length_(length),
        keys_(panelsOf(length) * size),
        values_(panelsOf(size) * length),
        scores_(2 * panelsOf(length)),
        sums_(2 * panelsOf(size)) {}

  void keep(std::size_t token, const float* key, const float* value) {
    for (std::size_t i = 0; i < size_; ++i) {
      keys_[token / kPanelRows * size_ + i][token % kPanelRows] = key[i];
      values_[i / kPanelRows * length_ + token][i % kPanelRows] = value[i];
    }
  }

  /// For two queries at once, as the kernel takes them. Each sees the tokens in `seen`, the first no later than the
  /// second.
  void attend(const std::array<const float*, 2>& queries, float scale, const std::array<Window, 2>& seen,
              const std::array<float*, 2>& out) {
    const std::size_t first = seen[0].first;
    const std::size_t end = seen[1].first + seen[1].length;
    const std::array scores = {scores_.data(), scores_.data() + panelsOf(length_)};
    for (std::size_t panel = first / kPanelRows; panel < panelsOf(end); ++panel) {
      scores[0][panel] = scores[1][panel] = {};
      multiply_(queries, &keys_[panel * size_], size_, {scores[0] + panel, scores[1] + panel});
    }
    const std::array weights = {reinterpret_cast<float*>(scores[0]), reinterpret_cast<float*>(scores[1])};
    float totals[2];
    for (std::size_t i = 0; i < 2; ++i) {
      const std::span own(weights[i] + seen[i].first, seen[i].length);
      for (float& score : own) score *= scale;
      totals[i] = curves_.exponentiate(own, curves_.largest(own), own.data());
      std::fill(weights[i] + first, own.data(), 0.0F);
      std::fill(own.data() + own.size(), weights[i] + end, 0.0F);
    }
    for (std::size_t panel = 0; panel < panelsOf(size_); ++panel) {
      Lanes<float>* sums = &sums_[2 * panel];
      sums[0] = sums[1] = {};
      multiply_({weights[0] + first, weights[1] + first}, &values_[panel * length_ + first], end - first,
                {sums, sums + 1});
    }
    for (std::size_t i = 0; i < 2; ++i) {
      for (std::size_t j = 0; j < size_; ++j) out[i][j] = sums_[j / kPanelRows * 2 + i][j % kPanelRows] / totals[i];
    }
  }

 private:
  static std::size_t panelsOf(std::size_t count) { return (count + kPanelRows - 1) / kPanelRows; }

  const Curves& curves_ = active<Curves>();
  decltype(FloatKernels::multiply) multiply_ = active<FloatKernels>().multiply;
  std::size_t size_;
  std::size_t length_;
  std::vector<Lanes<float>> keys_;
  std::vector<Lanes<float>> values_;
  std::vector<Lanes<float>> scores_;
  std::vector<Lanes<float>> sums_;
};

}  // namespace

void rotate(const Rotation& rotation, const Heads& heads, std::span<const Window> windows, Matrix& qkv) {
  const std::size_t pairs = rotation.dimensions / 2;
  const double gain = rotation.yarnContext > 0 && rotation.stretch > 1 ? 1 + 0.1 * std::log(rotation.stretch) : 1;
  std::vector<double> frequencies(pairs);
  for (std::size_t pair = 0; pair < pairs; ++pair) frequencies[pair] = frequencyOf(rotation, pair);
  std::vector<std::array<float, 2>> turns(pairs);
  for (std::size_t position = 0, end = std::ranges::max(windows, {}, &Window::length).length; position < end;
       ++position) {
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      const double angle = static_cast<double>(position) * frequencies[pair];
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
    const auto at = [&](const Matrix& matrix, std::size_t token, std::size_t head) {
      return &matrix[window.first + token][head * heads.size];
    };
    const auto seenBy = [&](std::size_t token) -> Window {
      const std::size_t first = reach > 0 && token >= reach ? token + 1 - reach : 0;
      return {first, (heads.causal ? token + 1 : window.length) - first};
    };
    Memory memory(heads.size, window.length);
    for (std::size_t key = 0; key < heads.keys; ++key) {
      for (std::size_t token = 0; token < window.length; ++token) {
        memory.keep(token, at(qkv, token, heads.queries + key), at(qkv, token, heads.queries + heads.keys + key));
      }
      for (std::size_t head = key * group; head < (key + 1) * group; ++head) {
        for (std::size_t token = 0; token < window.length; token += 2) {
          const std::size_t next = std::min(token + 1, window.length - 1);
          memory.attend({at(qkv, token, head), at(qkv, next, head)}, heads.scale, {seenBy(token), seenBy(next)},
                        {at(out, token, head), at(out, next, head)});
        }
      }
    }
  }
}

}  // namespace quantscope::network
