#pragma once

#include <vector>

#include "quantscope/matmul/panels/layout.hpp"
#include "quantscope/matmul/row.hpp"

namespace quantscope::matmul {

/// Some of a store's panels, in any order, as a matrix of `count` rows.
struct Selection {
  std::span<const Panel> panels;
  std::size_t count;
  const std::uint8_t* wanted =
      nullptr;  ///< With a flag for each row, the results for the others may be left unwritten.
};

/// Consecutive rows of weights. Each panel of them is an allocation of its own, so appending never copies the rows or
/// holds room to spare. A subclass says how a row lies in its panel.
class Store {
 public:
  /// A product x · w is off by at most `error` × |x| × (|w| + `reach`).
  struct Accuracy {
    double error;
    double reach;
  };

  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  virtual ~Store();

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t bytes() const;
  [[nodiscard]] std::size_t panelRows() const { return panelRows_; }
  [[nodiscard]] std::span<const Panel> panels() const { return panels_; }

  /// Parameters for each column are kept once, so a row that has others needs another store.
  [[nodiscard]] bool takes(const Row& row) const;
  /// Replaces a row, or with the index rows() adds one. After an error in adding, truncate() must follow.
  void write(std::size_t index, const Row& row);
  void read(Panel panel, std::size_t lane, Row& row) const;
  void truncate(std::size_t rows);

  /// Writes x · wᵀ.
  void multiply(const Selection& rows, Rows<const float> x, Results<float> out) const;
  [[nodiscard]] virtual Accuracy accuracy() const { return {kFineError, 0}; }

  Store* next = nullptr;  ///< Has the rows that follow. The weights own them all.

 protected:
  static constexpr double kFineError = 0.002;

  /// With `panelBytes` 0, `pack` allocates each panel.
  Store(const Row& first, std::size_t panelRows, std::size_t panelBytes);

  virtual void pack(const Row& row, Panel& panel, std::size_t lane) = 0;
  /// Comes before a panel is freed.
  virtual void forget(Panel /*panel*/) {}
  virtual void unpack(const std::uint8_t* panel, std::size_t lane, Row& row) const = 0;
  /// Unless there is a kernel, each row is decoded to f32.
  virtual void multiplyAsGiven(const Selection& rows, Rows<const float> x, Results<float> out) const;

  Scheme scheme_;
  std::size_t columns_;
  std::size_t panelRows_;
  std::size_t panelBytes_;
  std::size_t bytes_ = 0;  ///< Beside the panels.

 private:
  std::vector<Panel> panels_;
  std::size_t rows_ = 0;
  std::vector<std::uint8_t> shared_;
};

/// Rows in any scheme. A panel is the record of one row: its parameters, then its codes.
class RecordStore final : public Store {
 public:
  explicit RecordStore(const Row& first) : Store(first, 1, 0) {}

 private:
  void pack(const Row& row, Panel& record, std::size_t lane) override;
  void unpack(const std::uint8_t* record, std::size_t lane, Row& row) const override;
  void forget(Panel record) override;
  [[nodiscard]] std::size_t sizeOf(Panel record) const;

  /// Of every record, or 0 where the widths of the codes vary and each record begins with its own size.
  std::uint32_t size_ = 0;
};

/// Rows in the binary format, as kernels/matmul/hamming.hpp takes them.
class BitStore final : public Store {
 public:
  explicit BitStore(const Row& first);
  /// Writes the negated Hamming distances from the signs of x, for whole panels.
  void compare(const Selection& rows, Rows<const float> x, Results<float> out) const;

 private:
  void pack(const Row& row, Panel& panel, std::size_t lane) override;
  void unpack(const std::uint8_t* panel, std::size_t lane, Row& row) const override;
};

}  // namespace quantscope::matmul
