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

/// The fewest columns that are worth encoding as a matrix of their own. It is all of them unless groups are short.
std::size_t sliceWidth(const Scheme& scheme, std::size_t columns) {
  if (!encodesRowsApart(scheme, columns)) return columns;
  const Index group = scheme.block ? scheme.block->columns : scheme.flat.value_or(scheme.axis ? columns : 1);
  for (std::size_t width = 32; width < columns && columns % width == 0; width *= 2) {
    if (width % group == 0 && width % scheme.format->rowMultiple == 0) return width;
  }
  return columns;
}

std::set<std::size_t> sliceWidths(std::span<const Scheme> schemes, std::size_t columns) {
  std::set<std::size_t> widths;
  for (const Scheme& scheme : schemes) widths.insert(sliceWidth(scheme, columns));
  widths.erase(columns);
  return widths;
}

}  // namespace

bool encodesRowsApart(const Scheme& scheme, Index columns) {
  if (scheme.tile || makeCodec(scheme, {1, columns})->sizes().globalScale) return false;
  return scheme.format->rowsIndependent || scheme.axis == 0 || (scheme.block && scheme.block->rows == 1) ||
         (scheme.flat && columns % *scheme.flat == 0);
}

Feedback::Feedback(std::size_t channels, std::vector<float> weights, bool isThin, std::span<const Scheme> schemes)
    : inputs(channels, std::move(weights), isThin, sliceWidths(schemes, channels)), factor(channels) {}

float Feedback::importanceOf(std::size_t sorted) const {
  const float root = factor.diagonal(sorted) * inputs.sizes()[sorted];
  return root * root;
}

std::vector<float> Feedback::importance() const {
  std::vector<float> all(inputs.order().size());
  for (std::size_t i = 0; i < all.size(); ++i) all[inputs.order()[i]] = importanceOf(i);
  return all;
}

void Feedback::correct(const Matrix& weights, const Matrix& gaps) {
  errors_.resize(weights.rows(), weights.columns());
  spare_.resize(weights.rows(), weights.columns());
  inputs.correlate(gaps.view(), {errors_.view(), spare_.view()});
  factor.solve(errors_.view());
  factor.solve(spare_.view());
  for (std::size_t row = 0; row < weights.rows(); ++row) joinHalves(errors_[row], spare_[row]);
  factor.substituteBack(errors_.view());
  for (std::size_t row = 0; row < weights.rows(); ++row) {
    for (std::size_t i = 0; i < weights.columns(); ++i) {
      weights[row][inputs.order()[i]] -= errors_[row][i] / inputs.scales()[i];
    }
  }
}

Packed Feedback::encodeSlice(const Scheme& scheme, const Matrix& weights, View errors, std::size_t first) {
  const std::size_t width = errors.columns;
  const float* units = &inputs.scales()[first];
  const std::size_t start = inputs.order()[first] / width * width;
  const std::span<const std::size_t> order(&inputs.order()[first], width);

  spare_.assign(errors);
  if (first + width < weights.columns()) factor.substituteBack(spare_.view(), first);
  slice_.resize(errors.rows, width);
  for (std::size_t row = 0; row < errors.rows; ++row) {
    for (std::size_t i = 0; i < width; ++i) {
      slice_[row][order[i] - start] = weights[row][order[i]] + spare_[row][i] / units[i];
    }
  }

  Options options;
  options.exhaustive = true;
  options.importance.resize(width);
  for (std::size_t i = 0; i < width; ++i) options.importance[order[i] - start] = importanceOf(first + i);
  Quantized tensor = quantize(slice_.all(), {errors.rows, width}, scheme, options);
  std::optional<Levels> levels;
  scales_.resize(errors.rows, width);
  offsets_.resize(errors.rows, width);
  forEachSlab(tensor, [&](const Codec& codec, std::size_t at, std::size_t length, std::span<std::uint8_t>) {
    if (at == 0) levels.emplace(codec.unitLevels());
    codec.spreadGrids(at, scales_.all().subspan(at, length), &offsets_.all()[at]);
  });

  factor.substituteBack(errors, first, [&](std::size_t row, std::size_t column, std::span<float> entries) {
    const float unit = units[column - first];
    const std::size_t i = order[column - first] - start;
    for (float& entry : entries) {
      float& weight = weights[row][start + i];
      const float scale = scales_[row][i];
      const float offset = offsets_[row][i];
      const float wanted = weight + entry / unit;
      const float rounded = scale == 0 ? offset : offset + scale * levels->nearest((wanted - offset) / scale);
      slice_[row++][i] = rounded;
      entry = (rounded - std::exchange(weight, rounded)) * unit;
    }
  });

  forEachSlab(tensor, [&](Codec& codec, std::size_t at, std::size_t length, std::span<std::uint8_t> bytes) {
    codec.roundAgain({at, slice_.all().subspan(at, length)}, bytes);
  });
  return std::move(tensor.packed);
}

Packed Feedback::encode(const Scheme& scheme, const Matrix& weights, const Matrix& gaps,
                        std::span<const float> moments) {
  if (gaps.rows() > 0) correct(weights, gaps);
  const std::size_t wanted = sliceWidth(scheme, weights.columns());
  const std::size_t width = inputs.sliceWidths().contains(wanted) ? wanted : weights.columns();
  const std::size_t slices = weights.columns() / width;
  if (!encodesRowsApart(scheme, weights.columns()) || weights.columns() % 8 != 0) moments = {};

  Packed whole;
  Outputs(moments, inputs.tokens()).roundInStages(weights, [&](const Matrix& some, std::span<const std::size_t> rows) {
    errors_.clear(some.rows(), some.columns());
    factor.forEachSlice(errors_.view(), 0, width, [&](View errors, std::size_t first) {
      Packed piece = encodeSlice(scheme, some, errors, first);
      if (slices == 1 && moments.empty()) return std::swap(whole, piece);
      const auto place = [&](const auto& from, auto& to) {
        const std::size_t items = from.size() / rows.size();
        to.resize(items * slices * weights.rows());
        for (std::size_t i = 0; i < rows.size() && items > 0; ++i) {
          std::copy_n(&from[i * items], items, &to[(rows[i] * slices + inputs.order()[first] / width) * items]);
        }
      };
      place(piece.data, whole.data);
      place(piece.scales, whole.scales);
      place(piece.zeroPoints, whole.zeroPoints);
      place(piece.offsets, whole.offsets);
    });
  });
  return whole;
}

}  // namespace quantscope::rounding
