#pragma once

#include <memory>

#include "quantscope/schemes/codec.hpp"

namespace quantscope {

std::unique_ptr<Codec> makeAdaptiveCodec(const Scheme& scheme, const Shape& shape, const Options& options);

}  // namespace quantscope
