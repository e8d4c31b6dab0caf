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
  /// Receives each slab once it is encoded. For an empty tensor, the constructor calls it.
  using Sink = std::function<void(Codec&, const Slab&)>;

  /// Each slab's piece of the encoded tensor is appended to `out`, which its owner may clear.
  Encoder(std::unique_ptr<Codec> codec, Packed& out, Sink sink);
  [[nodiscard]] bool done() const override { return done_; }
  void push(std::span<const float> values) override;
  [[nodiscard]] const Codec& codec() const { return *codec_; }

 private:
  void take(Slab slab);

  std::unique_ptr<Codec> codec_;
  Packed& out_;
  Sink sink_;
  SlabCutter cutter_;
  bool checked_ = false;
  bool done_ = false;
};

/// Refuses NaN and infinity, and names the first. Gives the range of the values.
Range checkFinite(const Shape& shape, const Slab& slab);

}  // namespace quantscope
