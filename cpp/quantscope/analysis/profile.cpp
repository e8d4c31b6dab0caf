#include "quantscope/analysis/profile.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "quantscope/schemes/formats.hpp"

namespace quantscope {

Profile::Profile(const Shape& shape, Range range, std::optional<Index> focus)
    : size_(shape.size()),
      columns_(shape.columns()),
      lowest_(range.min),
      binsPerUnit_(range.max > range.min ? (kValueBins - 1) / (double{range.max} - range.min) : 0),
      focus_(focus && *focus < size_ ? focus : std::nullopt),
      counts_(std::size_t{1} << 15),
      worst_(kValueBins) {
  if (size_ == 0) return;
  const Index rows = size_ / columns_;
  heat_.rowStep = ceilDiv(rows, HeatMap::kMostCells);
  heat_.columnStep = ceilDiv(columns_, HeatMap::kMostCells);
  heat_.rows = toSize(ceilDiv(rows, heat_.rowStep));
  heat_.columns = toSize(ceilDiv(columns_, heat_.columnStep));
  // Below any real one, so that a cell's first run always gives it a position.
  heat_.errors.resize(heat_.rows * heat_.columns, -1);
  heat_.magnitudes = heat_.errors;
  heat_.errorsAt.resize(heat_.errors.size());
  heat_.magnitudesAt = heat_.errorsAt;
}

float Profile::observeRun(std::span<const float> values, const float* decoded, Index first, std::size_t cell) {
  // Magnitudes sort as their bits do, and an integer maximum needs no branch.
  auto largest = std::uint32_t{0};
  auto magnitude = std::uint32_t{0};
  std::uint32_t* const counts = counts_.data();
  Worst* const worst = worst_.data();
  const double lowest = lowest_;
  const double binsPerUnit = binsPerUnit_;
  for (const float* next = decoded; const float value : values) {
    const float error = std::abs(*next++ - value);
    const auto bits = std::bit_cast<std::uint32_t>(error);
    ++counts[bits >> 16];
    largest = std::max(largest, bits);
    magnitude = std::max(magnitude, std::bit_cast<std::uint32_t>(value) & 0x7fffffffU);
    // Adding 2^52 rounds to a whole number and leaves it in the low bits, without a conversion's range checks.
    const auto bin = static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>((value - lowest) * binsPerUnit + 0x1p52));
    Worst& inBin = worst[std::min<std::uint32_t>(bin, kValueBins - 1)];
    if (error > inBin.error) inBin = {value, error};
  }
  const auto keepLarger = [&](float found, float& kept, double& position, auto sizeAt) {
    if (found <= kept) return;
    std::size_t at = 0;
    while (sizeAt(at) < found) ++at;
    kept = found;
    position = static_cast<double>(first + at);
  };
  keepLarger(std::bit_cast<float>(largest), heat_.errors[cell], heat_.errorsAt[cell],
             [&](std::size_t i) { return std::abs(decoded[i] - values[i]); });
  keepLarger(std::bit_cast<float>(magnitude), heat_.magnitudes[cell], heat_.magnitudesAt[cell],
             [&](std::size_t i) { return std::abs(values[i]); });
  return std::bit_cast<float>(largest);
}

void Profile::observe(const RoundTrip& trip) {
  const std::span<const float> values = trip.slab.values;
  const auto errorAt = [&](std::size_t i) { return std::abs(trip.decoded[i] - values[i]); };
  std::optional<std::size_t> worstRun;
  for (std::size_t i = 0; i < values.size();) {
    const Index column = (trip.slab.first + i) % columns_;
    const std::size_t rowEnd = i + toSize(std::min<Index>(columns_ - column, values.size() - i));
    std::size_t cell =
        toSize((trip.slab.first + i) / columns_ / heat_.rowStep * heat_.columns + column / heat_.columnStep);
    for (Index room = heat_.columnStep - column % heat_.columnStep; i < rowEnd; room = heat_.columnStep, ++cell) {
      const auto length = static_cast<std::size_t>(std::min<Index>(room, rowEnd - i));
      const float error = observeRun(values.subspan(i, length), &trip.decoded[i], trip.slab.first + i, cell);
      if (error > largest_) {
        largest_ = error;
        worstRun = i;
      }
      i += length;
    }
  }

  if (size_ <= kSortedPoints) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      exact_.push_back(errorAt(i));
      for (std::size_t j = exact_.size() - 1; j > 0 && exact_[j - 1] < exact_[j]; --j)
        std::swap(exact_[j - 1], exact_[j]);
    }
  }
  if (!trip.piece.widths.empty()) observeWidths(trip);

  if (focus_) {
    if (*focus_ >= trip.slab.first && *focus_ - trip.slab.first < values.size()) inspection_ = inspect(trip, *focus_);
  } else if (worstRun) {
    std::size_t at = *worstRun;
    while (errorAt(at) < largest_) ++at;
    inspection_ = inspect(trip, trip.slab.first + at);
  }
}

void Profile::observeWidths(const RoundTrip& trip) {
  heat_.widths.resize(heat_.errors.size());
  const Index block = trip.codec.scheme().block.value_or(Patch{}).columns;
  Index position = trip.slab.first;
  for (const float width : trip.piece.widths) {
    const Index column = position % columns_;
    const Index length = std::min(block, columns_ - column);
    const Index rowCells = position / columns_ / heat_.rowStep * heat_.columns;
    for (Index cell = column / heat_.columnStep; cell <= (column + length - 1) / heat_.columnStep; ++cell) {
      float& widest = heat_.widths[toSize(rowCells + cell)];
      widest = std::max(widest, width);
    }
    position += length;
  }
}

std::vector<float> Profile::sortedErrors() const {
  if (size_ <= kSortedPoints) return exact_;
  std::vector<float> sorted(kSortedPoints, largest_);
  auto bin = static_cast<std::uint32_t>(counts_.size());
  Index passed = 0;
  for (std::size_t point = 1; point < kSortedPoints; ++point) {
    const Index rank = (size_ - 1) * point / (kSortedPoints - 1);
    while (passed <= rank && bin > 0) passed += counts_[--bin];
    const float middle = bin == 0 ? 0 : std::bit_cast<float>(bin << 16 | 0x8000U);
    sorted[point] = std::min(largest_, middle);
  }
  return sorted;
}

std::vector<float> Profile::errorsByValue() const {
  std::vector<float> pairs;
  for (const Worst& worst : worst_) {
    if (worst.error < 0) continue;
    pairs.push_back(worst.value);
    pairs.push_back(worst.error);
  }
  return pairs;
}

double bitsAtModelSize(const Report& report) {
  const Shape matrix{4096, 4096};
  try {
    const Scheme scheme = parseScheme(report.fallback.empty() ? report.scheme : report.fallback);
    const Sizes sizes = makeCodec(scheme, matrix)->sizes();
    if (sizes.widths > 0) return report.bitsPerValue;
    return 8.0 * static_cast<double>(sizes.data + sizes.parameterBytes) / static_cast<double>(matrix.size());
  } catch (const Error&) {
    return report.bitsPerValue;
  }
}

}  // namespace quantscope
