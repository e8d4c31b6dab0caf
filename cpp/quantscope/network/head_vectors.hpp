#pragma once

#include <algorithm>
#include <vector>

#include "quantscope/kernels/matmul/floats.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/network/model.hpp"

// One head's vectors in one window, laid out for the two products of attention. Both are in f32, and take two rows at
// once, as the kernel does.
namespace quantscope::network {

using TwoRows = std::array<const float*, 2>;

constexpr std::size_t panelsOf(std::size_t count) { return (count + kernels::kPanelRows - 1) / kernels::kPanelRows; }

/// For dot products with each token's vector, as queries have with keys.
class DottedVectors {
 public:
  DottedVectors(std::size_t size, std::size_t tokens)
      : size_(size), panels_(panelsOf(tokens) * size), results_(2 * panelsOf(tokens)) {}

  void keep(std::size_t token, const float* vector) {
    for (std::size_t i = 0; i < size_; ++i) {
      panels_[token / kernels::kPanelRows * size_ + i][token % kernels::kPanelRows] = vector[i];
    }
  }

  /// Each row's products, by token. They are valid for those `tokens`, until the next call.
  std::array<float*, 2> dots(const TwoRows& rows, Window tokens) {
    const std::array out = {results_.data(), results_.data() + results_.size() / 2};
    for (std::size_t panel = tokens.first / kernels::kPanelRows; panel < panelsOf(tokens.end()); ++panel) {
      out[0][panel] = out[1][panel] = {};
      multiply_(rows, &panels_[panel * size_], size_, {out[0] + panel, out[1] + panel});
    }
    return {reinterpret_cast<float*>(out[0]), reinterpret_cast<float*>(out[1])};
  }

 private:
  decltype(kernels::FloatKernels::multiply) multiply_ = kernels::active<kernels::FloatKernels>().multiply;
  std::size_t size_;
  std::vector<kernels::Lanes<float>> panels_, results_;
};

/// For weighted sums of the tokens' vectors, as of values.
class MixedVectors {
 public:
  MixedVectors(std::size_t size, std::size_t tokens) : size_(size), tokens_(tokens), panels_(panelsOf(size) * tokens) {}

  void keep(std::size_t token, const float* vector) {
    for (std::size_t i = 0; i < size_; ++i) {
      panels_[i / kernels::kPanelRows * tokens_ + token][i % kernels::kPanelRows] = vector[i];
    }
  }

  /// `weights` are by token. Calls `use(row, dimension, sum)` with the sums over those `tokens`.
  template <class Use>
  void mix(const TwoRows& weights, Window tokens, Use use) const {
    for (std::size_t first = 0; first < size_; first += kernels::kPanelRows) {
      kernels::Lanes<float> sums[2] = {};
      multiply_({weights[0] + tokens.first, weights[1] + tokens.first},
                &panels_[first / kernels::kPanelRows * tokens_ + tokens.first], tokens.length, {sums, sums + 1});
      for (std::size_t row = 0; row < 2; ++row) {
        for (std::size_t i = first; i < std::min(first + kernels::kPanelRows, size_); ++i)
          use(row, i, sums[row][i - first]);
      }
    }
  }

 private:
  decltype(kernels::FloatKernels::multiply) multiply_ = kernels::active<kernels::FloatKernels>().multiply;
  std::size_t size_;
  std::size_t tokens_;
  std::vector<kernels::Lanes<float>> panels_;
};

}  // namespace quantscope::network
