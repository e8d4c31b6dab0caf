#include "quantscope/network/passes/streams.hpp"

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
  if (linear)
    original_.then([this, x = linear->x] {
      input_ = &(twin_ ? *twin_ : original_).at(x);
      gaps_ = &none_;
    });
  original_.run(step);
  if (!twin_) return;
  if (linear && linear->out == Place::update) {
    twin_->index = 0;
    twin_->run(step);
    twin_->index = 1;
    twin_->then([this, addsToHidden = linear->addsToHidden] {
      const Matrix& gaps = twin_->at(Place::update);
      addScaled(-2, gaps.view(), gaps.view());  // Negates them.
      addScaled(1, original_.at(Place::update).view(), gaps.view());
      if (addsToHidden) {
        addScaled(1, original_.hidden.view(), gaps.view());
        addScaled(-1, twin_->hidden.view(), gaps.view());
      }
      gaps_ = &gaps;
    });
  }
  twin_->run(step);
}

}  // namespace quantscope::network
