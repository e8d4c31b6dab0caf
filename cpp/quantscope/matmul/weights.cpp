#include "quantscope/matmul/weights.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "quantscope/error.hpp"
#include "quantscope/kernels/matmul/scaling.hpp"
#include "quantscope/kernels/matmul/strassen.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"
#include "quantscope/matmul/general_part.hpp"
#include "quantscope/schemes/formats.hpp"

namespace quantscope::matmul {
namespace {

constexpr std::size_t kMostBlockRows = kernels::kMostStrassenRows;
/// The most activations, which should stay in cache, and results in a block, unless one tile's are more.
constexpr std::size_t kBlockActivations = std::size_t{1} << 20;
constexpr std::size_t kBlockResults = std::size_t{1} << 22;

/// The position of the first value that is not finite, or `count`.
std::size_t firstNonFinite(const float* values, std::size_t count) {
  if (kernels::active<kernels::Reduce>().allFinite({values, count})) return count;
  return std::find_if(values, values + count, [](float value) { return !std::isfinite(value); }) - values;
}

/// A row of activations whose peak is below the first is scaled up by the second, and its results down. Otherwise the
/// scales of its codes, or their products with the weights', would lose their digits to underflow.
constexpr float kLeastRowPeak = 0x1p-64F;
constexpr float kRowLift = 0x1p44F;

bool needsLift(std::span<const float> row) {
  // The first value of nearly every row settles it.
  if (std::ranges::any_of(row, [](float value) { return std::abs(value) >= kLeastRowPeak; })) return false;
  return std::ranges::any_of(row, [](float value) { return value != 0; });
}

}  // namespace

Source sourceOf(const Quantized& quantized) {
  return {quantized.scheme, quantized.shape, [&quantized] { return std::make_unique<MemoryReader>(quantized.packed); }};
}

void checkFinite(Rows<const float> values, const char* what) {
  const std::size_t at = firstNonFinite(values.data, values.size());
  if (at == values.size()) return;
  fail(ErrorCode::nonFinite, {"Non-finite value ", values.data[at], " at row ", values.first + at / values.columns,
                              ", column ", at % values.columns, " of ", what});
}

double normOf(std::span<const float> values) {
  double squares = kernels::active<kernels::ScalingKernels>().dot(values.data(), values.data(), values.size());
  if (squares > 1e-24 && squares < 1e38) return std::sqrt(squares);
  squares = 0;  // f32 may have lost the squares to underflow or overflow.
  for (const double value : values) squares += value * value;
  return std::sqrt(squares);
}

Weights::Weights(const Source& source)
    : scheme_(source.scheme), columns_(toSize(source.shape.columns())), layout_(panelLayout(scheme_, columns_)) {
  append(source);
}

void Weights::checkLength(Index columns, const char* what) const {
  if (columns == columns_) return;
  fail(ErrorCode::invalidShape, {"Shape mismatch: ", what, " has rows of ", columns, " values, but the weights, [",
                                 rows_, ", ", columns_, "], have rows of ", columns_});
}

void Weights::measure(std::span<const float> row) {
  const double norm = normOf(row);
  if (!std::isfinite(norm)) checkFinite({row.data(), 1, row.size(), norms_.size() - rows_}, "the weights");
  norms_.push_back(static_cast<float>(std::min<double>(norm, std::numeric_limits<float>::max())));
}

void Weights::append(const Source& source) {
  if (source.shape.rank() != 2) {
    fail(ErrorCode::invalidShape, {"Weights must have the shape [n, k], but got ", source.shape.toString()});
  }
  checkLength(source.shape.columns(), "the matrix to append");
  if (toString(source.scheme) != toString(scheme_)) {
    fail(ErrorCode::invalidScheme,
         {"Cannot append rows in the scheme ", toString(source.scheme), " to weights in ", toString(scheme_)});
  }
  checkSizes(*makeCodec(source.scheme, source.shape), *source.open());
  const std::size_t total = toSize(rows_ + source.shape.rows());
  if (rows_ == 0) norms_.reserve(total);
  try {
    const RowSink check = [this](std::span<const float> row, std::span<const std::int32_t>) { measure(row); };
    if (source.shape.size() == 0) {
      norms_.resize(total);
    } else if (parts_.empty() || !parts_.back()->append(source, check)) {
      std::unique_ptr<Part> part(layout_ ? static_cast<Part*>(new PanelPart(*layout_)) : new GeneralPart());
      part->append(source, check);
      parts_.push_back(std::move(part));
    }
  } catch (...) {
    norms_.resize(rows_);
    throw;
  }
  rows_ = total;
}

std::size_t Weights::bytes() const {
  std::size_t total = norms_.size() * sizeof(float);
  for (const auto& part : parts_) total += part->bytes();
  return total;
}

std::size_t Weights::blockRows() const {
  const std::size_t rows =
      std::min(kBlockActivations / std::max<std::size_t>(columns_, 1), kBlockResults / std::max<std::size_t>(rows_, 1));
  return std::clamp(rows - rows % kernels::kStrassenRows, kernels::kTileRows, kMostBlockRows);
}

void Weights::multiplyParts(Rows<const float> x, std::span<float> out, const std::uint8_t* wanted) const {
  std::size_t first = 0;
  for (const auto& part : parts_) {
    part->multiply(x, {&out[first], rows_}, wanted == nullptr ? nullptr : wanted + first);
    first += part->rows();
  }
}

void Weights::multiply(Rows<const float> x, std::span<float> out, const std::uint8_t* wanted) const {
  checkLength(x.columns, "x");
  checkFinite(x, "x");
  if (parts_.empty()) std::ranges::fill(out, 0.0F);
  if (out.empty()) return;
  multiplyParts(x, out, wanted);
  for (std::size_t row = 0; row < x.count; ++row) {
    if (!needsLift({x.row(row), columns_})) continue;
    std::vector<float> lifted(x.row(row), x.row(row + 1));
    const std::span results = out.subspan(row * rows_, rows_);
    for (float& value : lifted) value *= kRowLift;
    multiplyParts({lifted.data(), 1, columns_}, results, wanted);
    for (float& value : results) value /= kRowLift;
  }
  for (std::size_t start = 0; wanted != nullptr && start < out.size(); start += rows_) {
    for (std::size_t i = 0; i < rows_; ++i) out[start + i] = wanted[i] == 0 ? 0 : out[start + i];
  }
  const std::size_t at = firstNonFinite(out.data(), out.size());
  if (at == out.size()) return;
  fail(ErrorCode::overflow,
       {"f32 overflow: the sum at row ", x.first + at / rows_, ", column ", at % rows_, " is too large"});
}

void Weights::checkExact() const {
  if (!layout_ || !layout_->exact) {
    fail(ErrorCode::invalidScheme, {"An integer product needs int8 or uint8 weights, per tensor or with axis=0 and not "
                                    "in minmax mode, but these are ",
                                    toString(scheme_)});
  }
}

void Weights::multiplyExact(const IntRows& a, std::span<std::int32_t> out) const {
  checkExact();
  checkLength(a.columns, "a");
  if (parts_.empty()) std::ranges::fill(out, 0);
  // Rows with an exact layout always join the first part.
  if (!out.empty() && !parts_.empty()) static_cast<const PanelPart&>(*parts_[0]).multiplyExact(a, {out.data(), rows_});
}

}  // namespace quantscope::matmul
