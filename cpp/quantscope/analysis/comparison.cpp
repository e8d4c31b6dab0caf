#include "quantscope/analysis/comparison.hpp"

#include <cmath>

#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"
#include "quantscope/schemes/encoder.hpp"
#include "quantscope/schemes/formats.hpp"

namespace quantscope {

namespace {

/// Whether Σxy can be taken from the sums of squares, as (Σx² + Σy² − Σ(x − y)²) / 2. Where one vector is much the
/// longer, as when an outlier is clipped, that difference loses the digits that the cosine needs.
bool areOfLikeLength(const kernels::ErrorSums& sums) {
  return std::max(sums.original, sums.decoded) <= 4 * std::min(sums.original, sums.decoded);
}

/// In f32 where that is safe and saves time; in f64 for a short slab, and for huge or tiny values.
kernels::ErrorSums errorsOf(std::span<const float> values, const float* decoded) {
  constexpr double kSafe = 1e-12;
  const kernels::Reduce& reduce = kernels::active<kernels::Reduce>();
  if (values.size() >= kSlabValues / 2 && values.size() % kernels::Reduce::kShortRun == 0) {
    const kernels::ErrorSums sums = reduce.quickErrors(values, decoded);
    if (std::isfinite(sums.squared + sums.original + sums.decoded) && sums.largest > kSafe && sums.original > kSafe &&
        areOfLikeLength(sums))
      return sums;
  }
  return reduce.errors(values, decoded);
}

/// Σxy of the slab that has these sums.
double productOf(std::span<const float> values, const float* decoded, const kernels::ErrorSums& sums) {
  if (areOfLikeLength(sums)) return (sums.original + sums.decoded - sums.squared) / 2;
  double product = 0;
  for (const double value : values) product += value * *decoded++;
  return product;
}

}  // namespace

struct Comparison::State {
  std::string name;
  bool fellBack = false;
  std::optional<Error> error;
  RoundTripObserver* observer = nullptr;
  std::vector<float> importance;

  kernels::ErrorSums sums;
  double product = 0;
  double weighted = 0;
  Index dataBytes = 0;
  Index clipped = 0;
  std::optional<float> scale;
  std::vector<std::uint8_t> seen;
  std::vector<float> decoded;
  std::vector<std::int32_t> codes;
  Packed piece;
  std::optional<Encoder> encoder;

  /// Keeps an error that concerns only this scheme.
  template <class Action>
  void attempt(Action action) {
    try {
      action();
    } catch (const Error& failure) {
      if (failure.code() == ErrorCode::nonFinite) throw;
      error = failure;
    }
  }

  void start(const Scheme& scheme, const Shape& shape, const Options& options, LastResort lastResort) {
    name = toString(scheme);
    Scheme used = withFallback(scheme, shape);
    if (used.format->family != scheme.format->family && lastResort == LastResort::refuse) used = scheme;
    fellBack = used.format != scheme.format;
    importance = options.importance;
    const int bits = used.format->bits;
    seen.resize(bits == 32 ? 0 : bits == 0 || bits > 8 ? 65536 : 256);
    encoder.emplace(makeCodec(used, shape, options), piece,
                    [this](Codec& codec, const Slab& slab) { measure(codec, slab); });
  }

  void measure(Codec& codec, const Slab& slab) {
    const kernels::Reduce& reduce = kernels::active<kernels::Reduce>();
    const std::size_t count = slab.values.size();
    decoded.resize(count);
    codes.resize(count);
    MemoryReader reader(piece);
    codec.decode(slab.first, reader, decoded, codes);

    const kernels::ErrorSums part = errorsOf(slab.values, decoded.data());
    sums = {std::max(sums.largest, part.largest), sums.absolute + part.absolute, sums.squared + part.squared,
            sums.original + part.original, sums.decoded + part.decoded};
    product += productOf(slab.values, decoded.data(), part);
    for (std::size_t at = 0; at < count && !importance.empty();) {
      const std::size_t column = (slab.first + at) % importance.size();
      const std::size_t length = std::min(importance.size() - column, count - at);
      weighted += reduce.squaredError(slab.values.subspan(at, length), &decoded[at], &importance[column]);
      at += length;
    }
    dataBytes += piece.data.size();
    clipped += codec.countClipped(slab);
    if (!seen.empty()) reduce.markCodes(codes, seen);
    if (slab.first == 0 && count > 0 && (codec.sizes().scales == 1 || codec.scheme().frac))
      scale = codec.gridAt(0).scale;
    if (observer != nullptr) observer->observe({codec, slab, piece, decoded, codes});
    piece.clear();
  }
};

Comparison::Comparison(const Scheme& scheme, const Shape& shape, const Options& options, RoundTripObserver* observer,
                       LastResort lastResort)
    : Comparison(toString(scheme), shape, options, observer, lastResort) {}

Comparison::Comparison(std::string_view notation, const Shape& shape, const Options& options,
                       RoundTripObserver* observer, LastResort lastResort)
    : state_(std::make_unique<State>()) {
  state_->name = notation;
  state_->observer = observer;
  state_->attempt([&] { state_->start(parseScheme(notation), shape, options, lastResort); });
}

Comparison::~Comparison() = default;

bool Comparison::done() const { return state_->error || state_->encoder->done(); }
const std::optional<Error>& Comparison::error() const { return state_->error; }
const std::string& Comparison::name() const { return state_->name; }

void Comparison::push(std::span<const float> values) {
  if (!done()) state_->attempt([&] { state_->encoder->push(values); });
}

Report Comparison::report() const {
  const State& state = *state_;
  const Codec& codec = state.encoder->codec();
  const Sizes sizes = codec.sizes();
  const kernels::ErrorSums& sums = state.sums;
  const auto count = static_cast<double>(std::max<Index>(codec.shape().size(), 1));

  Report report;
  report.scheme = state.fellBack ? state.name : toString(codec.scheme());
  if (state.fellBack) report.fallback = toString(codec.scheme());
  report.bytes = state.dataBytes + sizes.parameterBytes;
  report.bitsPerValue = codec.shape().size() == 0 ? 0 : 8 * static_cast<double>(report.bytes) / count;
  report.maxError = sums.largest;
  report.meanError = sums.absolute / count;
  report.rmse = std::sqrt(sums.squared / count);
  if (sums.squared > 0) {
    // A vector of zeros has no direction, and counts as 0.
    const double norms = std::sqrt(sums.original) * std::sqrt(sums.decoded);
    report.cosine = norms > 0 ? std::clamp(state.product / norms, -1.0, 1.0) : 0;
    report.sqnrDb = 10 * std::log10(std::max(sums.original, std::numeric_limits<double>::min()) / sums.squared);
  }
  if (!state.importance.empty()) {
    double total = 0;
    for (const float weight : state.importance) total += weight;
    report.weightedRmse =
        total > 0 ? std::sqrt(state.weighted / count / (total / static_cast<double>(state.importance.size()))) : 0;
  }
  report.clipped = state.clipped;
  report.padding = static_cast<double>(sizes.padding) / (count + static_cast<double>(sizes.padding));
  report.levels = codec.levels();
  if (report.levels <= state.seen.size()) report.levelsUsed = std::ranges::count(state.seen, 1);
  report.scale = state.scale;
  return report;
}

}  // namespace quantscope
