#pragma once

#include <vector>

#include "quantscope/schemes/gguf/layout.hpp"

namespace quantscope::gguf {

/// Looks for the scales, offsets and codes with the least weighted squared error.
///
/// Each group first gets its ideal grid, as if scales were stored exactly: the best least-squares refit of several
/// starts. That is then moved to what the block can store, judged by the error as decoded.
class Search {
 public:
  Search(const Layout& layout, const Effort& effort);

  /// `batch` holds `values`, and `plain` is its plainGrids, which the format must be able to store.
  void encode(const kernels::Batch& batch, const float* values, const kernels::Grids& plain, Fields& out) const;

 private:
  const Layout& layout_;
  Effort effort_;
  std::vector<kernels::Start> starts_;
};

}  // namespace quantscope::gguf
