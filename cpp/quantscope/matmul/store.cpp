#include "quantscope/matmul/store.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "quantscope/kernels/codec/bits.hpp"
#include "quantscope/kernels/matmul/hamming.hpp"
#include "quantscope/kernels/matmul/scaling.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"
#include "quantscope/schemes/binary.hpp"

namespace quantscope::matmul {
namespace {

using kernels::kPanelRows;

/// A row of activations whose peak is below the first is scaled up by the second, and its results down. Otherwise the
/// scales of its codes, or their products with the weights', would lose their digits to underflow. A huge row whose
/// results overflow is scaled down by as much, since only a step on the way to them may be too large.
constexpr float kLeastRowPeak = 0x1p-64F;
constexpr float kRowLift = 0x1p44F;

bool needsLift(std::span<const float> row) {
  // The first value of nearly every row settles it.
  if (std::ranges::any_of(row, [](float value) { return std::abs(value) >= kLeastRowPeak; })) return false;
  return std::ranges::any_of(row, [](float value) { return value != 0; });
}

bool hasOverflowed(std::span<const float> row, std::span<const float> results) {
  const float squares = kernels::active<kernels::ScalingKernels>().dot(row.data(), row.data(), row.size());
  return std::isinf(squares) && !kernels::active<kernels::Reduce>().allFinite(results);
}

Panel allocate(std::size_t bytes) {
  return {new Panel::Line[(bytes + sizeof(Panel::Line) - 1) / sizeof(Panel::Line)]()};
}

std::size_t headerOf(const Row& row) { return row.sizes.widths > 0 ? sizeof(std::uint32_t) : 0; }

}  // namespace

Store::Store(const Row& first, std::size_t panelRows, std::size_t panelBytes)
    : scheme_(first.scheme), columns_(first.values.size()), panelRows_(panelRows), panelBytes_(panelBytes) {
  if (!first.perColumn) return;
  bytes_ = first.saveParameters(extend(shared_, first.saveParameters(nullptr)).data());
}

Store::~Store() { truncate(0); }

bool Store::takes(const Row& row) const {
  if (shared_.empty()) return true;
  const auto own = std::make_unique_for_overwrite<std::uint8_t[]>(shared_.size());
  return std::memcmp(own.get(), shared_.data(), row.saveParameters(own.get())) == 0;
}

void Store::write(std::size_t index, const Row& row) {
  if (index / panelRows_ == panels_.size()) {
    panels_.emplace_back();
    if (panelBytes_ > 0) panels_.back() = allocate(panelBytes_);
  }
  pack(row, panels_[index / panelRows_], index % panelRows_);
  rows_ = std::max(rows_, index + 1);
}

void Store::read(Panel panel, std::size_t lane, Row& row) const {
  if (!shared_.empty()) row.loadParameters(shared_.data());
  unpack(panel.bytes(), lane, row);
}

std::size_t Store::bytes() const { return bytes_ + panels_.size() * panelBytes_; }

void Store::truncate(std::size_t rows) {
  for (rows_ = rows; panels_.size() * panelRows_ >= rows + panelRows_; panels_.pop_back()) {
    forget(panels_.back());
    delete[] panels_.back().lines;
  }
}

void Store::multiply(const Selection& rows, Rows<const float> x, Results<float> out) const {
  multiplyAsGiven(rows, x, out);
  for (std::size_t row = 0; row < x.count; ++row) {
    const std::span values(x.row(row), columns_);
    const std::span results(out.from(row, 0).first, rows.count);
    const float lift = needsLift(values) ? kRowLift : hasOverflowed(values, results) ? 1 / kRowLift : 1;
    if (lift == 1) continue;
    const auto lifted = std::make_unique_for_overwrite<float[]>(columns_);
    for (std::size_t i = 0; i < columns_; ++i) lifted[i] = values[i] * lift;
    multiplyAsGiven(rows, {lifted.get(), 1, columns_}, out.from(row, 0));
    for (float& value : results) value /= lift;
  }
}

void Store::multiplyAsGiven(const Selection& rows, Rows<const float> x, Results<float> out) const {
  const auto dot = kernels::active<kernels::ScalingKernels>().dot;
  Row row(scheme_, columns_);
  for (std::size_t index = 0; index < rows.count; ++index) {
    if (rows.wanted != nullptr && rows.wanted[index] == 0) continue;
    read(rows.panels[index / panelRows_], index % panelRows_, row);
    row.decode();
    for (std::size_t i = 0; i < x.count; ++i)
      out.first[i * out.stride + index] = dot(x.row(i), row.values.data(), columns_);
  }
}

std::size_t RecordStore::sizeOf(Panel record) const {
  if (record.lines == nullptr) return 0;
  std::uint32_t size = size_;
  if (size == 0) std::memcpy(&size, record.bytes(), sizeof(size));
  return size;
}

void RecordStore::forget(Panel record) { bytes_ -= sizeOf(record); }

void RecordStore::pack(const Row& row, Panel& record, std::size_t /*lane*/) {
  const std::size_t header = headerOf(row);
  const std::size_t dataAt = header + (row.perColumn ? 0 : row.saveParameters(nullptr));
  const std::size_t old = sizeOf(record);
  // A record never shrinks, so removing a row needs no memory.
  const auto size = static_cast<std::uint32_t>(std::max(dataAt + row.dataBytes(), old));
  const Panel fitting = size > old ? allocate(size) : record;
  if (old > 0) std::memset(record.bytes(), 0, old);
  if (size > old) delete[] record.lines;
  record = fitting;
  bytes_ += size - old;
  if (size == 0) return;
  std::memcpy(header > 0 ? record.bytes() : static_cast<void*>(&size_), &size, sizeof(size));
  if (!row.perColumn) row.saveParameters(record.bytes() + header);
  if (row.element)
    return kernels::active<kernels::Bits>().pack(row.codes, scheme_.format->bits, record.bytes() + dataAt);
  std::ranges::copy(row.packed.data, record.bytes() + dataAt);
}

void RecordStore::unpack(const std::uint8_t* record, std::size_t /*lane*/, Row& row) const {
  record += headerOf(row);
  if (!row.perColumn) record += row.loadParameters(record);
  const Format& format = *scheme_.format;
  if (row.element) return kernels::active<kernels::Bits>().unpack(record, format.bits, format.isSigned, row.codes);
  row.packed.data.clear();
  append(row.packed.data, {record, row.dataBytes()});
}

BitStore::BitStore(const Row& first)
    : Store(first, kPanelRows,
            toSize(kPanelRows * roundUp(std::max<Index>(first.dataBytes(), 1), kernels::kHammingLines))) {}

void BitStore::pack(const Row& row, Panel& panel, std::size_t lane) {
  Panel::Line* line = panel.lines;
  for (const std::uint8_t byte : row.packed.data) line++->bytes[lane] = byte;
}

void BitStore::unpack(const std::uint8_t* panel, std::size_t lane, Row& row) const {
  for (std::size_t i = 0; i < row.packed.data.size(); ++i) row.packed.data[i] = panel[i * kPanelRows + lane];
}

void BitStore::compare(const Selection& rows, Rows<const float> x, Results<float> out) const {
  const auto distances = kernels::active<kernels::Hamming>().distances;
  const std::size_t lines = panelBytes_ / kPanelRows;
  const auto query = std::make_unique<std::uint8_t[]>(panelBytes_);
  for (std::size_t row = 0; row < x.count; ++row) {
    for (std::size_t first = 0; first < columns_; first += 8) {
      std::memset(&query[first / 8 * kPanelRows], signsOf(x.row(row) + first, columns_ - first), kPanelRows);
    }
    float* results = out.from(row, 0).first;
    for (const Panel panel : rows.panels) {
      distances(query.get(), panel.bytes(), lines, results);
      results += kPanelRows;
    }
  }
}

}  // namespace quantscope::matmul
