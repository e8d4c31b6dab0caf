#pragma once

#include <algorithm>
#include <vector>

#include "quantscope/kernels/matmul/floats.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/network/model.hpp"

// One head's vectors in one window, laid out for the two products of attention. Both are in f32, and take a block of
// rows at once, so that each panel is read several times while it is in the first-level cache.
namespace quantscope::network {

inline constexpr std::size_t kBlockRows = 8;
template <class T>
using Block = std::array<T, kBlockRows>;

constexpr std::size_t panelsOf(std::size_t count) { return (count + kernels::kPanelRows - 1) / kernels::kPanelRows; }

/// For dot products with each token's vector, as queries have with keys.
class DottedVectors {
 public:
  DottedVectors(std::size_t size, std::size_t tokens)
      : size_(size), panels_(panelsOf(tokens) * size), results_(kBlockRows * panelsOf(tokens)) {}

  void keep(std::size_t token, const float* vector) {
    for (std::size_t i = 0; i < size_; ++i) {
      panels_[token / kernels::kPanelRows * size_ + i][token % kernels::kPanelRows] = vector[i];
    }
  }

  /// Each row's products, by token. They are valid for those `tokens`, until the next call.
  Block<float*> dots(const Block<float*>& rows, Window tokens) {
    const std::size_t stride = results_.size() / kBlockRows;
    for (std::size_t panel = tokens.first / kernels::kPanelRows; panel < panelsOf(tokens.end()); ++panel) {
      for (std::size_t row = 0; row < kBlockRows; row += 2) {
        const std::array sums = {&results_[row * stride + panel], &results_[(row + 1) * stride + panel]};
        *sums[0] = *sums[1] = {};
        multiply_({rows[row], rows[row + 1]}, &panels_[panel * size_], size_, sums);
      }
    }
    Block<float*> out;
    for (std::size_t row = 0; row < kBlockRows; ++row) out[row] = results_[row * stride].data();
    return out;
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
  void mix(const Block<float*>& weights, Window tokens, Use use) const {
    for (std::size_t first = 0; first < size_; first += kernels::kPanelRows) {
      Block<kernels::Lanes<float>> sums = {};
      for (std::size_t row = 0; row < kBlockRows; row += 2) {
        multiply_({weights[row] + tokens.first, weights[row + 1] + tokens.first},
                  &panels_[first / kernels::kPanelRows * tokens_ + tokens.first], tokens.length,
                  {&sums[row], &sums[row + 1]});
      }
      for (std::size_t row = 0; row < kBlockRows; ++row) {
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
