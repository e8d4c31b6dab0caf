#include "quantscope/rounding/feedback.hpp"

#include <algorithm>
#include <cmath>

#include "quantscope/kernels/matmul/scaling.hpp"
#include "quantscope/schemes/formats.hpp"

namespace quantscope::rounding {
namespace {

/// Most of a gap is noise, which a fit would copy into the weights. So each half of the text is fitted alone, and their
/// sum is taken only as far as they agree: in full if they are equal, and not at all if they are unrelated. It replaces
/// `a`.
void joinHalves(std::span<float> a, std::span<const float> b) {
  const auto dot = kernels::active<kernels::ScalingKernels>().dot;
  const float shared = 4 * dot(a.data(), b.data(), a.size());
  kernels::active<kernels::Vectors>().addScaled(1, b.data(), a);
  const float share = shared / dot(a.data(), a.data(), a.size());
  for (float& coefficient : a) coefficient = share > 0 ? std::min(share, 1.0F) * coefficient : 0;
}

/// A format's levels, on a grid with the scale 1 and no offset.
class Levels {
 public:
  explicit Levels(std::vector<float> ascending) : levels_(std::move(ascending)) {
    for (std::size_t i = 1; i < levels_.size(); ++i) {
      midpoints_.push_back((levels_[i - 1] + levels_[i]) / 2);
      areWhole_ = areWhole_ && levels_[i] == std::nearbyint(levels_[0]) + static_cast<float>(i);
    }
  }

  [[nodiscard]] float nearest(float x) const {
    if (areWhole_) return std::nearbyint(std::clamp(x, levels_.front(), levels_.back()));
    std::size_t below = 0;
    for (std::size_t left = midpoints_.size(); left > 1; left -= left / 2) {
      below += midpoints_[below + left / 2 - 1] < x ? left / 2 : 0;
    }
    return levels_[below + (midpoints_[below] < x ? 1 : 0)];
  }

 private:
  std::vector<float> levels_;
  std::vector<float> midpoints_;
  bool areWhole_ = true;
};

/// Decodes each slab, so that a codec has its grids, and calls `use(the codec, position, length, the slab's bytes)`.
template <class Use>
void forEachSlab(Quantized& tensor, Use use) {
  const std::unique_ptr<Codec> codec = makeCodec(tensor.scheme, tensor.shape);
  MemoryReader reader(tensor.packed);
  std::span<std::uint8_t> rest = tensor.packed.data;
  decodeSlabs(*codec, reader, [&](const Slab& slab, std::span<const std::int32_t>) {
    const std::size_t bytes = rest.size() - toSize(reader.unreadData());
    use(*codec, toSize(slab.first), slab.values.size(), rest.first(bytes));
    rest = rest.subspan(bytes);
  });
}

}  // namespace

bool encodesRowsApart(const Scheme& scheme, Index columns) {
  if (scheme.tile || makeCodec(scheme, {1, columns})->sizes().globalScale) return false;
  return scheme.format->rowsIndependent || scheme.axis == 0 || (scheme.block && scheme.block->rows == 1) ||
         (scheme.flat && columns % *scheme.flat == 0);
}

std::vector<float> Feedback::importance() const {
  std::vector<float> pivots(inputs.order().size());
  for (std::size_t i = 0; i < pivots.size(); ++i) {
    const float root = factor.diagonal(i) * inputs.sizes()[i];
    pivots[inputs.order()[i]] = root * root;
  }
  return pivots;
}

void Feedback::sortColumns(const Matrix& matrix, bool back) const {
  const std::vector<std::size_t>& order = inputs.order();
  std::vector<float> before(order.size());
  for (std::size_t row = 0; row < matrix.rows(); ++row) {
    const std::span values = matrix[row];
    std::ranges::copy(values, before.begin());
    for (std::size_t i = 0; i < order.size(); ++i) values[back ? order[i] : i] = before[back ? i : order[i]];
  }
}

void Feedback::correct(const Matrix& weights, const Matrix& gaps) {
  errors_.resize(weights.rows(), weights.columns());
  otherHalf_.resize(weights.rows(), weights.columns());
  inputs.correlate(gaps.view(), {errors_.view(), otherHalf_.view()});
  factor.solve(errors_.view());
  factor.solve(otherHalf_.view());
  for (std::size_t row = 0; row < weights.rows(); ++row) joinHalves(errors_[row], otherHalf_[row]);
  factor.substituteBack(errors_.view(), [](std::size_t, std::size_t, float ideal) { return ideal; });
  for (std::size_t row = 0; row < weights.rows(); ++row) {
    for (std::size_t i = 0; i < weights.columns(); ++i) {
      weights[row][inputs.order()[i]] -= errors_[row][i] / inputs.scales()[i];
    }
  }
}

Packed Feedback::encode(const Scheme& scheme, const Matrix& weights, const Matrix& gaps) {
  if (gaps.rows() > 0) correct(weights, gaps);

  const Shape shape = {weights.rows(), weights.columns()};
  Options options;
  options.importance = importance();
  Quantized tensor = quantize(weights.all(), shape, scheme, options);
  std::optional<Levels> levels;
  scales_.resize(weights.rows(), weights.columns());
  offsets_.resize(weights.rows(), weights.columns());
  forEachSlab(tensor, [&](const Codec& codec, std::size_t first, std::size_t length, std::span<std::uint8_t>) {
    if (first == 0) levels.emplace(codec.unitLevels());
    codec.spreadGrids(first, scales_.all().subspan(first, length), &offsets_.all()[first]);
  });

  for (const Matrix* matrix : std::array<const Matrix*, 3>{&weights, &scales_, &offsets_}) sortColumns(*matrix);
  errors_.clear(weights.rows(), weights.columns());
  const float* units = inputs.scales().data();
  factor.substituteBack(errors_.view(), [&](std::size_t row, std::size_t column, float ideal) {
    float& weight = weights[row][column];
    const float scale = scales_[row][column];
    const float offset = offsets_[row][column];
    const float wanted = weight + ideal / units[column];
    const float rounded = scale == 0 ? offset : offset + scale * levels->nearest((wanted - offset) / scale);
    return (rounded - std::exchange(weight, rounded)) * units[column];
  });
  sortColumns(weights, true);

  forEachSlab(tensor, [&](Codec& codec, std::size_t first, std::size_t length, std::span<std::uint8_t> bytes) {
    codec.roundAgain({first, weights.all().subspan(first, length)}, bytes);
  });
  return std::move(tensor.packed);
}

}  // namespace quantscope::rounding
