#include "quantscope/schemes/grouped/group_table.hpp"

#include <cmath>

namespace quantscope {
namespace {

template <class T>
T pick(const std::vector<T>& values, Index group) {
  return values.empty() ? T{} : values[values.size() == 1 ? 0 : group];
}

}  // namespace

GroupTable::GroupTable(const Element& element, const Scheme& scheme, Index groups, const Options& options)
    : element_(element), fixed_{options.scale, options.zeroPoint, options.offset, options.range, {}} {
  if (fixed()) checkFixed(scheme, groups);
}

void GroupTable::checkFixed(const Scheme& scheme, Index groups) const {
  const Element::Traits& traits = element_.traits();
  const auto refuseIf = [&](bool wrong, const char* why) {
    if (wrong) fail(ErrorCode::invalidArgument, {toString(scheme), why});
  };
  const auto checkCount = [&](const char* name, std::size_t count) {
    if (count <= 1 || count == groups) return;
    fail(ErrorCode::invalidArgument, {name, " has ", count, " values, but ", toString(scheme),
                                      " needs 1, or one for each of its ", groups, " groups"});
  };
  const bool hasScale = !fixed_.scale.empty();
  const bool movesZero = std::ranges::any_of(fixed_.zeroPoint, [](std::int32_t zero) { return zero != 0; });
  refuseIf(!element_.takesFixedParameters(), " takes no fixed scale, zeroPoint, offset or range");
  refuseIf(hasScale && !fixed_.range.empty(), " takes a range or a scale, not both");
  refuseIf(!traits.zeroPoints && movesZero, " has no zeroPoint; that needs mode=affine");
  refuseIf(!traits.offsets && !fixed_.offset.empty(), " has no offset; that needs mode=minmax");
  refuseIf(!hasScale && !(fixed_.zeroPoint.empty() && fixed_.offset.empty()),
           " takes a zeroPoint or an offset only with a scale");
  refuseIf(hasScale && traits.offsets && fixed_.offset.empty(), " needs an offset with its scale");
  checkCount("scale", fixed_.scale.size());
  checkCount("zeroPoint", fixed_.zeroPoint.size());
  checkCount("offset", fixed_.offset.size());
  checkCount("range", fixed_.range.size());
  checkScales(fixed_.scale, 0, ErrorCode::invalidArgument);
  checkOffsets(fixed_.offset, 0, ErrorCode::invalidArgument);
  checkZeroPoints(fixed_.zeroPoint, 0, ErrorCode::invalidArgument);
  for (std::size_t i = 0; i < fixed_.range.size(); ++i) {
    const auto [min, max] = fixed_.range[i];
    if (std::isfinite(min) && std::isfinite(max) && min <= max) continue;
    fail(ErrorCode::invalidArgument,
         {"A range must be finite, with min ≤ max, but that of group ", i, " is ", min, " to ", max});
  }
}

void GroupTable::checkZeroPoints(std::span<const std::int32_t> zeroPoints, Index first, ErrorCode code) const {
  const Element::Traits& traits = element_.traits();
  for (std::size_t i = 0; traits.zeroPoints && i < zeroPoints.size(); ++i) {
    if (zeroPoints[i] >= traits.lowestCode && zeroPoints[i] <= traits.highestCode) continue;
    fail(code, {"A zeroPoint must be from ", traits.lowestCode, " to ", traits.highestCode, ", but that of group ",
                first + i, " is ", zeroPoints[i]});
  }
}

void GroupTable::open(Index first, Index end) {
  const std::size_t count = toSize(end - first);
  first_ = first;
  ranges_.assign(count, {});
  scales_.resize(count);
  zeroPoints_.resize(count);
  offsets_.resize(count);
  bounds_.clear();
}

Parameters GroupTable::given(Index group) const {
  const Element::Traits& traits = element_.traits();
  const auto type = static_cast<FloatType>(*traits.scales);
  return {storeScale(type, pick(fixed_.scale, group)),
          traits.offsets ? traits.lowestCode : pick(fixed_.zeroPoint, group),
          storeOffset(type, pick(fixed_.offset, group))};
}

void GroupTable::derive() {
  const std::size_t count = ranges_.size();
  const bool hasRanges = !fixed_.range.empty();
  const bool hasScales = !fixed_.scale.empty();
  std::size_t slot = 0;
  try {
    for (; slot < count; ++slot) {
      if (hasRanges) ranges_[slot] = pick(fixed_.range, first_ + slot);
      const Parameters parameters = hasScales ? given(first_ + slot) : element_.cover(ranges_[slot]);
      scales_[slot] = parameters.scale;
      zeroPoints_[slot] = parameters.zeroPoint;
      offsets_[slot] = parameters.offset;
    }
  } catch (const Error& error) {
    fail(error.code(), {"Group ", first_ + slot, ": ", error.what()});
  }
}

void GroupTable::write(Packed& out) const {
  const Element::Traits& traits = element_.traits();
  if (traits.scales) append(out.scales, scales_);
  if (traits.zeroPoints) append(out.zeroPoints, zeroPoints_);
  if (traits.offsets) append(out.offsets, offsets_);
}

void GroupTable::read(PackedReader& in) {
  const Element::Traits& traits = element_.traits();
  const Parameters usual = element_.cover({});
  const auto take = [&](auto& array, bool stored, auto next, auto otherwise) {
    if (stored) {
      std::ranges::copy((in.*next)(array.size()), array.begin());
    } else {
      std::ranges::fill(array, otherwise);
    }
  };
  take(scales_, traits.scales.has_value(), &PackedReader::scales, usual.scale);
  take(zeroPoints_, traits.zeroPoints, &PackedReader::zeroPoints, usual.zeroPoint);
  take(offsets_, traits.offsets, &PackedReader::offsets, usual.offset);
  checkScales(scales_, first_, ErrorCode::invalidData);
  checkZeroPoints(zeroPoints_, first_, ErrorCode::invalidData);
  if (traits.offsets) checkOffsets(offsets_, first_, ErrorCode::invalidData);
}

kernels::Runs GroupTable::runs(const Stretch& stretch) const {
  const std::size_t at = slot(stretch.group);
  return {stretch.run, &scales_[at], &zeroPoints_[at], &offsets_[at]};
}

const std::vector<Range>& GroupTable::bounds() const {
  // A scale is itself rounded, so a value that it was made for can lie this far beyond the last level.
  constexpr float kSlack = 0x1p-22F;
  for (std::size_t slot = bounds_.size(); slot < ranges_.size(); ++slot) {
    Range range = element_.ends(at(slot));
    range = {range.min - std::abs(range.min) * kSlack, range.max + std::abs(range.max) * kSlack};
    if (element_.traits().coversRange) range.include(ranges_[slot]);
    bounds_.push_back(range);
  }
  return bounds_;
}

}  // namespace quantscope
