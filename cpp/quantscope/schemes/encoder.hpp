#pragma once

#include <functional>
#include <memory>

#include "quantscope/schemes/codec.hpp"
#include "quantscope/stream/job.hpp"
#include "quantscope/stream/slab_cutter.hpp"

namespace quantscope {

/// Cuts a stream of values into a codec's slabs, and takes the codec through its passes. Refuses NaN and infinity.
class Encoder final : public Job {
 public:
  /// Receives each slab with its piece of the encoded tensor. For an empty tensor, the constructor calls it.
  using Sink = std::function<void(Codec&, const Slab&, const Packed&)>;

  Encoder(std::unique_ptr<Codec> codec, Sink sink);
  [[nodiscard]] bool done() const override { return done_; }
  void push(std::span<const float> values) override;
  [[nodiscard]] const Codec& codec() const { return *codec_; }

 private:
  void take(const Slab& slab);

  std::unique_ptr<Codec> codec_;
  Sink sink_;
  Packed piece_;
  SlabCutter cutter_;
  bool checked_ = false;
  bool done_ = false;
};

/// Refuses NaN and infinity, and names the first.
void checkFinite(const Shape& shape, const Slab& slab);

}  // namespace quantscope
