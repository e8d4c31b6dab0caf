#pragma once

#include "quantscope/schemes/grouped/element.hpp"
#include "quantscope/schemes/grouped/grouping.hpp"

namespace quantscope {

/// The parameters of the groups in use: those of one slab, or all of them where groups span slabs.
class GroupTable {
 public:
  /// Refuses fixed parameters that the element does not take, or that are not one value or one for each group.
  GroupTable(const Element& element, const Scheme& scheme, Index groups, const Options& options);

  /// Whether the caller's parameters or ranges take the place of the data's own.
  [[nodiscard]] bool fixed() const { return fixed_.fixed(); }

  /// Moves on to these groups, with empty ranges.
  void open(Index first, Index end);
  std::span<Range> ranges() { return ranges_; }
  /// Sets the parameters from the fixed ones or from ranges().
  void derive();
  void write(Packed& out) const;
  void read(PackedReader& in);

  [[nodiscard]] std::size_t slot(Index group) const { return static_cast<std::size_t>(group - first_); }
  [[nodiscard]] Parameters at(std::size_t slot) const { return {scales_[slot], zeroPoints_[slot], offsets_[slot]}; }
  [[nodiscard]] kernels::Runs runs(const Stretch& stretch) const;
  /// For each group, the values beyond which one counts as clipped.
  [[nodiscard]] const std::vector<Range>& bounds() const;

 private:
  void checkFixed(const Scheme& scheme, Index groups) const;
  void checkZeroPoints(std::span<const std::int32_t> zeroPoints, Index first, ErrorCode code) const;
  [[nodiscard]] Parameters given(Index group) const;

  const Element& element_;
  Options fixed_;
  Index first_ = 0;
  std::vector<Range> ranges_;
  std::vector<float> scales_;
  std::vector<std::int32_t> zeroPoints_;
  std::vector<float> offsets_;
  mutable std::vector<Range> bounds_;
};

}  // namespace quantscope
