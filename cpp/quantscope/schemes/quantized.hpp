#pragma once

#include <functional>
#include <span>
#include <vector>

#include "quantscope/schemes/codec.hpp"

// Whole tensors: the calls that a C++ program starts with.
namespace quantscope {

struct Quantized {
  Scheme scheme;
  Shape shape;
  Packed packed;
};

Quantized quantize(std::span<const float> values, const Shape& shape, const Scheme& scheme,
                   const Options& options = {});
std::vector<float> dequantize(const Quantized& quantized);
/// Unpacked, in logical order.
std::vector<std::int32_t> codesOf(const Quantized& quantized);

/// Refuses arrays whose lengths the codec's scheme and shape do not give.
void checkSizes(const Codec& codec, const PackedReader& in);

/// Checks the sizes, then decodes the tensor and hands over each slab with its codes.
void decodeSlabs(Codec& codec, PackedReader& in,
                 const std::function<void(const Slab&, std::span<const std::int32_t>)>& sink);

}  // namespace quantscope
