#include "quantscope/matmul/row.hpp"

#include <cstring>

#include "quantscope/schemes/formats.hpp"

namespace quantscope::matmul {

Row::Row(const Scheme& given, std::size_t columns)
    : scheme(given), perColumn(given.axis && *given.axis % 2 != 0), codes(columns), values(columns) {
  scheme.tile.reset();
  codec = makeCodec(scheme, {1, columns});
  sizes = codec->sizes();
  run = toSize(perColumn ? 1 : scheme.block ? scheme.block->columns : scheme.flat.value_or(columns));
  // A row that starts inside a group can touch one more.
  const std::size_t groups = toSize(sizes.scales) + static_cast<std::size_t>(sizes.scales == 0 || scheme.flat);
  Parameters blank;
  if (scheme.format->element != nullptr) element = scheme.format->element(scheme);
  if (element && sizes.zeroPoints == 0) blank = element->cover({});
  for (float& scale : extend(packed.scales, groups)) scale = blank.scale;
  for (std::int32_t& zeroPoint : extend(packed.zeroPoints, groups)) zeroPoint = blank.zeroPoint;
  extend(packed.offsets, groups);
  for (std::uint8_t& width : extend(packed.widths, toSize(sizes.widths))) width = 2;
  if (!element) extend(packed.data, dataBytes());
}

Row::~Row() = default;

std::size_t Row::dataBytes() const {
  std::size_t bytes = sizes.widths > 0 ? 0 : toSize(sizes.data);
  for (std::size_t i = 0; i < packed.widths.size(); ++i) {
    bytes += toSize(ceilDiv(Index{std::min(run, codes.size() - i * run)} * packed.widths[i], 8));
  }
  return bytes;
}

std::size_t Row::phaseAt(Index row) const {
  return scheme.flat ? static_cast<std::size_t>(row * codes.size() % run) : 0;
}

std::array<Row::Field, 6> Row::fields() const {
  const std::size_t bytes = 4 * packed.scales.size();
  return {{{packed.scales.data(), sizes.scales > 0 ? bytes : 0},
           {packed.zeroPoints.data(), sizes.zeroPoints > 0 ? bytes : 0},
           {packed.offsets.data(), sizes.offsets > 0 ? bytes : 0},
           {packed.widths.data(), packed.widths.size()},
           {&phase, scheme.flat ? sizeof(phase) : 0},
           {&globalScale, sizes.globalScale ? sizeof(globalScale) : 0}}};
}

std::size_t Row::saveParameters(std::uint8_t* to) const {
  std::size_t at = 0;
  for (const auto [first, bytes] : fields()) {
    if (to != nullptr && bytes > 0) std::memcpy(to + at, first, bytes);
    at += bytes;
  }
  return at;
}

std::size_t Row::loadParameters(const std::uint8_t* from) {
  std::size_t at = 0;
  for (const auto [first, bytes] : fields()) {
    if (bytes > 0) std::memcpy(const_cast<void*>(first), from + at, bytes);
    at += bytes;
  }
  return at;
}

void Row::convert(bool decodes) {
  element->globalScale = globalScale;
  // Only a first group that began in an earlier row needs a call of its own.
  std::size_t count = phase > 0 ? std::min(run - phase, codes.size()) : codes.size();
  for (std::size_t at = 0, group = 0; at < codes.size(); at += count, count = codes.size() - at, ++group) {
    const kernels::Runs runs = {run, &packed.scales[group], &packed.zeroPoints[group], &packed.offsets[group]};
    if (decodes) {
      element->dequantize({&codes[at], count}, runs, &values[at]);
    } else {
      element->quantize({&values[at], count}, runs, &codes[at]);
    }
  }
}

void Row::decode() {
  if (element) return convert(true);
  MemoryReader in(packed);
  for (std::size_t at = 0, count = 0; at < codes.size(); at += count) {
    count = std::min(codec->slabValues(), codes.size() - at);
    codec->decode(at, in, {&values[at], count}, {&codes[at], count});
  }
}

void Row::encodeZeros() {
  std::ranges::fill(values, 0.0F);
  convert(false);
}

RowReader::RowReader(const Source& source)
    : row(source.scheme, toSize(source.shape.columns())),
      codec_(makeCodec(source.scheme, source.shape)),
      decoded_(source.open()),
      stored_(source.open()),
      grouping_(source.scheme, source.shape) {
  row.isBlank = false;
  if (row.sizes.globalScale) row.globalScale = stored_->globalScale();
}

void RowReader::next() {
  const std::size_t columns = row.codes.size();
  for (std::size_t at = 0, count = 0; at < columns; at += count, used_ += count) {
    if (used_ == codes_.size()) {
      const Index first = index_ * columns + at;
      values_.resize(toSize(std::min<Index>(codec_->slabValues(), codec_->shape().size() - first)));
      codes_.resize(values_.size());
      codec_->decode(first, *decoded_, values_, codes_);
      used_ = 0;
    }
    count = std::min(columns - at, codes_.size() - used_);
    std::memcpy(&row.values[at], &values_[used_], count * sizeof(float));
    std::memcpy(&row.codes[at], &codes_[used_], count * sizeof(std::int32_t));
  }
  if (columns > 0 && row.sizes.scales > 0) readParameters();
  row.packed.data.clear();
  if (!row.element) append(row.packed.data, stored_->data(row.dataBytes()));
  ++index_;
}

void RowReader::readParameters() {
  const Index first = grouping_.groupAt(index_ * row.codes.size());
  const Index end = grouping_.groupAt((index_ + 1) * row.codes.size() - 1) + 1;
  // The row has all the groups of the one before, or only its last, or none.
  const auto kept = static_cast<std::size_t>(endGroup_ - first);
  const auto count = static_cast<std::size_t>(end - endGroup_);
  Packed& packed = row.packed;
  if (kept > 0) {
    const auto last = static_cast<std::size_t>(first - firstGroup_);
    packed.scales[0] = packed.scales[last];
    packed.zeroPoints[0] = packed.zeroPoints[last];
    packed.offsets[0] = packed.offsets[last];
  }
  if (count > 0) {
    std::memcpy(&packed.scales[kept], stored_->scales(count).data(), 4 * count);
    if (row.sizes.zeroPoints > 0) std::memcpy(&packed.zeroPoints[kept], stored_->zeroPoints(count).data(), 4 * count);
    if (row.sizes.offsets > 0) std::memcpy(&packed.offsets[kept], stored_->offsets(count).data(), 4 * count);
    if (row.sizes.widths > 0) std::memcpy(packed.widths.data(), stored_->widths(count).data(), count);
  }
  row.phase = row.phaseAt(index_);
  firstGroup_ = first;
  endGroup_ = end;
}

}  // namespace quantscope::matmul
