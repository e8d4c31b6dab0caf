#include "quantscope/network/passes/streams.hpp"

#include "quantscope/rounding/knobs.hpp"

namespace quantscope::network {

Streams::Streams(const Model& model, Batch batch, bool hasTwin)
    : workspace_{std::move(batch), {}, {}}, original_(model, hasTwin ? 0 : 1, workspace_, scratch_[0]) {
  if (hasTwin) twin_.emplace(model, 1, workspace_, scratch_[1]);
  for (const Step& step : embeddingSteps(model)) follow(step);
  for (std::size_t layer = 0; layer < model.layers; ++layer) {
    for (const Step& step : layerSteps(model, layer)) follow(step);
  }
}

void Streams::follow(const Step& step) {
  const Linear* linear = std::get_if<Linear>(&step);
  if (linear) original_.then([this, x = linear->x] { input_ = &(twin_ ? *twin_ : original_).at(x); });
  original_.run(step);
  if (!twin_) return;
  if (linear) {
    twin_->index = 0;
    twin_->run(step);
    twin_->index = 1;
    twin_->then([this, out = linear->out, addsToHidden = linear->addsToHidden] {
      const Matrix& gaps = twin_->at(out);
      addScaled(-2, gaps.view(), gaps.view());  // Negates them.
      addScaled(1, original_.at(out).view(), gaps.view());
      if (addsToHidden) {
        addScaled(knob[4], original_.hidden.view(), gaps.view());
        addScaled(-knob[4], twin_->hidden.view(), gaps.view());
      }
      gaps_ = &gaps;
    });
  }
  twin_->run(step);
}

}  // namespace quantscope::network
