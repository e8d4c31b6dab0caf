#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "quantscope/matmul/panels/panel_part.hpp"
#include "quantscope/matmul/store.hpp"
#include "quantscope/schemes/quantized.hpp"

namespace quantscope::matmul {

/// A Quantized as a source. It must outlive the source.
Source sourceOf(const Quantized& quantized);

/// An [n, k] matrix of weights in one scheme, ready to multiply and still at its packed size.
class Weights {
 public:
  explicit Weights(const Source& source);

  /// Adds rows of the same length and scheme. If it throws, the weights keep the rows that they had.
  void append(const Source& source);
  /// Puts each row of the source at its index, which must be below rows(). If it throws, no row has changed.
  void replace(const std::int32_t* indices, const Source& source);
  /// Erases rows, which keep their indices. Their products are 0, and no search finds them.
  void remove(std::span<const std::int32_t> indices);
  /// Gives a row as it was encoded.
  void read(std::size_t index, Row& row) const;

  [[nodiscard]] const Scheme& scheme() const { return scheme_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t bytes() const;
  /// The Euclidean length of each row as it decodes. It is negative for a removed row.
  [[nodiscard]] std::span<const float> norms() const { return norms_; }
  [[nodiscard]] bool isRemoved(std::size_t index) const { return norms_[index] < 0; }
  /// The first of a chain, or null. There are several only where rows came with other parameters for their columns.
  [[nodiscard]] const Store* stores() const { return chain_.first; }

  /// How many rows of activations to pass at once: enough to reuse the weights, and few enough to stay in cache.
  [[nodiscard]] std::size_t blockRows() const;

  /// Writes x · wᵀ into `out`, which holds x.count × rows() values. A row's results do not depend on the other rows.
  void multiply(Rows<const float> x, std::span<float> out) const;

  /// Writes (a − its zero point) · (codes − theirs)ᵀ into `out`. A result outside int32 is an error.
  void multiplyExact(const IntRows& a, std::span<std::int32_t> out) const;

  /// Refuses rows of any length but the weights'.
  void checkLength(Index columns, const char* what) const;
  /// Refuses a scheme that has no integer product.
  void checkExact() const;

 private:
  struct Chain {
    Chain() = default;
    Chain(Chain&& other) noexcept : first(std::exchange(other.first, nullptr)), last(other.last) {}
    ~Chain();

    Store* first = nullptr;
    Store* last = nullptr;
  };

  void checkSource(const Source& source) const;
  /// Stores the source's rows at `indices`, or without them after the last. A trial only throws what that would.
  void put(const Source& source, const std::int32_t* indices, bool isTrial);
  void write(std::size_t index, const Row& row, float norm);
  [[nodiscard]] std::unique_ptr<Store> makeStore(const Row& first) const;
  /// The store that has a row, or else the last. `index` becomes the row's place in it.
  Store& locate(std::size_t& index) const;

  Scheme scheme_;
  std::size_t rows_ = 0;
  std::size_t columns_;
  std::optional<PanelLayout> layout_;
  std::size_t removed_ = 0;
  Chain chain_;
  std::vector<float> norms_;
};

/// Refuses NaN and infinity, naming the first.
void checkFinite(Rows<const float> values, const char* what);

[[noreturn]] void failFloatOverflow(Index row, Index column);

double normOf(std::span<const float> values);

}  // namespace quantscope::matmul
