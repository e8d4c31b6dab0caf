#include "quantscope/schemes/encoder.hpp"

#include <cmath>

#include "quantscope/error.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"

namespace quantscope {

Range checkFinite(const Shape& shape, const Slab& slab) {
  if (const auto range = kernels::active<kernels::Reduce>().finiteRange(slab.values)) return *range;
  const auto found = std::ranges::find_if(slab.values, [](float x) { return !std::isfinite(x); });
  fail(ErrorCode::nonFinite, {"The value at ", shape.place(slab.first + (found - slab.values.begin())), " is ", *found,
                              "; only finite values can be quantized"});
}

Encoder::Encoder(std::unique_ptr<Codec> codec, Packed& out, Sink sink)
    : codec_(std::move(codec)),
      out_(out),
      sink_(std::move(sink)),
      cutter_(codec_->shape().size(), codec_->slabValues()) {
  while (codec_->shape().size() == 0 && !done_) take({});
}

void Encoder::push(std::span<const float> values) {
  cutter_.push(values, [this](const Slab& slab) { take(slab); });
}

void Encoder::take(Slab slab) {
  if (!checked_) slab.range = checkFinite(codec_->shape(), slab);
  checked_ = checked_ || cutter_.isLast(slab);
  if (codec_->surveying()) {
    codec_->survey(slab);
    if (cutter_.isLast(slab)) codec_->endSurvey();
    return;
  }
  codec_->encode(slab, out_);
  sink_(*codec_, slab);
  done_ = cutter_.isLast(slab);
}

}  // namespace quantscope
