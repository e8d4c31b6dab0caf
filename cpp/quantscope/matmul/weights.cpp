#include "quantscope/matmul/weights.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "quantscope/error.hpp"
#include "quantscope/kernels/matmul/scaling.hpp"
#include "quantscope/kernels/matmul/strassen.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"
#include "quantscope/matmul/panels/pack.hpp"
#include "quantscope/schemes/binary.hpp"

namespace quantscope::matmul {
namespace {

constexpr std::size_t kMostBlockRows = 256;
/// The most activations, which should stay in cache, and results in a block, unless one tile's are more.
constexpr std::size_t kBlockActivations = std::size_t{1} << 20;
constexpr std::size_t kBlockResults = std::size_t{1} << 22;

/// The position of the first value that is not finite, or `count`.
std::size_t firstNonFinite(const float* values, std::size_t count) {
  if (kernels::active<kernels::Reduce>().allFinite({values, count})) return count;
  return std::find_if(values, values + count, [](float value) { return !std::isfinite(value); }) - values;
}

constexpr float kRemoved = -1;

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

Weights::Chain::~Chain() {
  while (first != nullptr) delete std::exchange(first, first->next);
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

void Weights::checkSource(const Source& source) const {
  if (source.shape.rank() != 2) {
    fail(ErrorCode::invalidShape, {"Weights must have the shape [n, k], but got ", source.shape.toString()});
  }
  checkLength(source.shape.columns(), "the matrix of new rows");
  if (toString(source.scheme) != toString(scheme_)) {
    fail(ErrorCode::invalidScheme,
         {"Cannot append rows in the scheme ", toString(source.scheme), " to weights in ", toString(scheme_)});
  }
  checkSizes(*makeCodec(source.scheme, source.shape), *source.open());
}

std::unique_ptr<Store> Weights::makeStore(const Row& first) const {
  if (layout_ && columns_ > 0) return std::unique_ptr<Store>(new PanelStore(first, *layout_));
  return std::unique_ptr<Store>(isBinary(scheme_) ? static_cast<Store*>(new BitStore(first)) : new RecordStore(first));
}

Store& Weights::locate(std::size_t& index) const {
  Store* store = chain_.first;
  for (; store->next != nullptr && index >= store->rows(); store = store->next) index -= store->rows();
  return *store;
}

void Weights::write(std::size_t index, const Row& row, float norm) {
  std::size_t local = index;
  locate(local).write(local, row);
  removed_ += static_cast<std::size_t>(norm < 0) - static_cast<std::size_t>(isRemoved(index));
  norms_[index] = norm;
}

void Weights::put(const Source& source, const std::int32_t* indices, bool isTrial) {
  const Row blank(scheme_, columns_);
  RowReader reader(source);
  Row& row = reader.row;
  std::unique_ptr<Store> trial;
  std::span removed = source.removed;
  for (std::size_t i = 0; i < source.shape.rows(); ++i) {
    reader.next();
    const bool isGone = !removed.empty() && static_cast<std::size_t>(removed.front()) == i;
    if (isGone) removed = removed.subspan(1);
    const double norm = isGone ? kRemoved : normOf(row.values);
    if (!std::isfinite(norm)) checkFinite({row.values.data(), 1, columns_, i}, "the weights");
    std::size_t index = indices != nullptr ? indices[i] : rows_ + i;
    if (isTrial) {
      if (!trial) trial = makeStore(row);
      trial->write(0, row);
      if (indices == nullptr || locate(index).takes(row)) continue;
      fail(ErrorCode::invalidArgument,
           {"Cannot replace row ", indices[i], ": its columns have other ranges than the new row's"});
    }
    if (indices == nullptr && i == 0 && (chain_.last == nullptr || !chain_.last->takes(row))) {
      Store*& link = chain_.last == nullptr ? chain_.first : chain_.last->next;
      chain_.last = link = makeStore(row).release();
    }
    write(index, isGone ? blank : row, static_cast<float>(std::min<double>(norm, std::numeric_limits<float>::max())));
  }
}

void Weights::append(const Source& source) {
  checkSource(source);
  if (rows_ > 0) put(source, nullptr, true);
  const std::size_t total = toSize(rows_ + source.shape.rows());
  Store* const last = chain_.last;
  const std::size_t lastRows = last != nullptr ? last->rows() : 0;
  const std::size_t removed = removed_;
  try {
    norms_.resize(total);
    put(source, nullptr, false);
  } catch (...) {
    delete std::exchange(last != nullptr ? last->next : chain_.first, nullptr);
    if (last != nullptr) last->truncate(lastRows);
    chain_.last = last;
    norms_.resize(rows_);
    removed_ = removed;
    throw;
  }
  rows_ = total;
}

void Weights::replace(const std::int32_t* indices, const Source& source) {
  checkSource(source);
  put(source, indices, true);
  put(source, indices, false);
}

void Weights::remove(std::span<const std::int32_t> indices) {
  const Row blank(scheme_, columns_);
  for (const std::int32_t index : indices) write(index, blank, kRemoved);
}

void Weights::read(std::size_t index, Row& row) const {
  const Store& store = locate(index);
  store.read(store.panels()[index / store.panelRows()], index % store.panelRows(), row);
}

std::size_t Weights::bytes() const {
  std::size_t total = norms_.size() * sizeof(float);
  for (const Store* store = stores(); store != nullptr; store = store->next) total += store->bytes();
  return total;
}

std::size_t Weights::blockRows() const {
  const std::size_t rows =
      std::min(kBlockActivations / std::max<std::size_t>(columns_, 1), kBlockResults / std::max<std::size_t>(rows_, 1));
  return std::clamp(rows - rows % kernels::kStrassenRows, kernels::kTileRows, kMostBlockRows);
}

void Weights::multiply(Rows<const float> x, std::span<float> out) const {
  checkLength(x.columns, "x");
  checkFinite(x, "x");
  if (out.empty()) return;
  float* first = out.data();
  for (const Store* store = stores(); store != nullptr; store = store->next) {
    store->multiply({store->panels(), store->rows()}, x, {first, rows_});
    first += store->rows();
  }
  for (std::size_t row = 0; removed_ > 0 && row < rows_; ++row) {
    for (std::size_t at = row; norms_[row] < 0 && at < out.size(); at += rows_) out[at] = 0;
  }
  const std::size_t at = firstNonFinite(out.data(), out.size());
  if (at < out.size()) failFloatOverflow(x.first + at / rows_, at % rows_);
}

void failFloatOverflow(Index row, Index column) {
  fail(ErrorCode::overflow, {"f32 overflow: the sum at row ", row, ", column ", column, " is too large"});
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
  if (columns_ == 0 || out.empty()) return std::fill(out.begin(), out.end(), 0);
  // Rows with an exact layout always join the first store, and a removed one's codes equal its zero point.
  static_cast<const PanelStore&>(*stores()).multiplyExact(a, {out.data(), rows_});
}

}  // namespace quantscope::matmul
