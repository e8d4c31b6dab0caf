#pragma once

#include <optional>
#include <vector>

#include "quantscope/analysis/inspection.hpp"

namespace quantscope {

/// A tensor seen as one matrix (its last axis across, all others down), cut into cells that each keep their largest.
struct HeatMap {
  static constexpr Index kMostCells = 128;  ///< Along each side.

  Index rowStep = 1;  ///< Rows of the tensor in one cell.
  Index columnStep = 1;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<float> errors;
  std::vector<float> magnitudes;
  std::vector<float> widths;  ///< Empty unless the scheme is adaptive.
  /// The flat position of each cell's largest error, and of its largest magnitude. They are doubles for JavaScript.
  std::vector<double> errorsAt;
  std::vector<double> magnitudesAt;
};

/// Where one scheme's absolute errors lie, in memory that does not grow with the tensor. Every view keeps the extremes.
class Profile final : public RoundTripObserver {
 public:
  static constexpr std::size_t kSortedPoints = 160;
  static constexpr std::size_t kValueBins = 160;

  /// `range` is that of the tensor's values. The value at `focus` is inspected, or else the one with the largest error.
  Profile(const Shape& shape, Range range, std::optional<Index> focus = {});
  void observe(const RoundTrip& trip) override;

  /// From largest to smallest. Up to kSortedPoints errors are given exactly. Of more, that many are taken at evenly
  /// spaced ranks: the first exactly, and the others to within 0.4% (or 2⁻¹³³).
  [[nodiscard]] std::vector<float> sortedErrors() const;
  /// For each of kValueBins stretches of the range that holds a value: the value with the largest error, then
  /// that error.
  [[nodiscard]] std::vector<float> errorsByValue() const;
  [[nodiscard]] const HeatMap& heatMap() const { return heat_; }
  [[nodiscard]] const Inspection& inspection() const { return inspection_; }

 private:
  struct Worst {
    float value = 0;
    float error = -1;
  };
  /// Takes in values that all lie in one cell, from flat position `first` on, and returns their largest error.
  float observeRun(std::span<const float> values, const float* decoded, Index first, std::size_t cell);
  void observeWidths(const RoundTrip& trip);

  Index size_;
  Index columns_;
  double lowest_;
  double binsPerUnit_;
  std::optional<Index> focus_;
  float largest_ = -1;
  std::vector<float> exact_;
  std::vector<std::uint32_t> counts_;  ///< Of errors, by their top 16 bits, which sort as the errors do.
  std::vector<Worst> worst_;
  HeatMap heat_;
  Inspection inspection_;
};

/// The bits that a value takes in a model of 4096 × 4096 matrices, where a scale for a tensor or a row costs next to
/// nothing. Where that depends on the values, or the scheme cannot take such a matrix, the bits as measured.
double bitsAtModelSize(const Report& report);

}  // namespace quantscope
