#pragma once

#include <memory>
#include <optional>
#include <string>

#include "quantscope/error.hpp"
#include "quantscope/schemes/codec.hpp"
#include "quantscope/stream/job.hpp"

namespace quantscope {

/// What one scheme costs on one tensor. Errors are those of the values as really encoded and decoded.
struct Report {
  std::string scheme;
  std::string fallback;  ///< The scheme used instead, if this one cannot take the shape.
  Index bytes = 0;
  double bitsPerValue = 0;
  double maxError = 0;
  double meanError = 0;
  double rmse = 0;
  double cosine = 1;
  std::optional<double> sqnrDb;        ///< Empty when nothing was lost.
  std::optional<double> weightedRmse;  ///< With each column's squared error weighted by its importance, if given.
  Index clipped = 0;
  double padding = 0;  ///< The share of the stored codes that are padding.
  Index levels = 0;
  std::optional<Index> levelsUsed;  ///< Empty for 32-bit codes.
  std::optional<float> scale;       ///< Where there is only one.
};

/// One slab, as it went in and as it came back. The codec answers gridAt() for it.
struct RoundTrip {
  const Codec& codec;
  Slab slab;
  const Packed& piece;
  std::span<const float> decoded;
  std::span<const std::int32_t> codes;
};

/// Sees every slab of a comparison once, in order. Chart data is gathered this way.
class RoundTripObserver {
 public:
  virtual ~RoundTripObserver() = default;
  virtual void observe(const RoundTrip& trip) = 0;
};

/// What to do with rows that no GGUF block format can take. A whole model needs llama.cpp's answer, which is fp16.
enum class LastResort : std::uint8_t { refuse, fp16 };

/// Encodes and decodes a tensor with one scheme, and measures the difference. A scheme that cannot take the tensor ends
/// the job with error() set; NaN and infinity, which no scheme can take, are thrown.
class Comparison final : public Job {
 public:
  Comparison(const Scheme& scheme, const Shape& shape, const Options& options = {},
             RoundTripObserver* observer = nullptr, LastResort lastResort = LastResort::refuse);
  /// A scheme that does not parse is an error() too.
  Comparison(std::string_view notation, const Shape& shape, const Options& options = {},
             RoundTripObserver* observer = nullptr, LastResort lastResort = LastResort::refuse);
  ~Comparison() override;
  [[nodiscard]] bool done() const override;
  void push(std::span<const float> values) override;

  [[nodiscard]] const std::optional<Error>& error() const;
  /// The canonical string of the scheme asked for, or the notation as given if that does not parse.
  [[nodiscard]] const std::string& name() const;
  /// Once done without an error.
  [[nodiscard]] Report report() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace quantscope
