#pragma once

#include <memory>

#include "quantscope/schemes/codec.hpp"

namespace quantscope {

/// The codec for any of the twelve GGUF block formats. Each row of the shape must hold whole blocks.
std::unique_ptr<Codec> makeGgufCodec(const Scheme& scheme, const Shape& shape, const Options& options);

}  // namespace quantscope
