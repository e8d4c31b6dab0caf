#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "quantscope/schemes/codec.hpp"
#include "quantscope/schemes/job.hpp"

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
  void take(std::span<const float> values);

  std::unique_ptr<Codec> codec_;
  Sink sink_;
  Packed piece_;
  std::vector<float> partial_;
  Index position_ = 0;
  bool checked_ = false;
  bool done_ = false;
};

/// The error for the value at that flat position, which is NaN or infinite.
[[noreturn]] void failNonFinite(const Shape& shape, Index position, float value);

}  // namespace quantscope
