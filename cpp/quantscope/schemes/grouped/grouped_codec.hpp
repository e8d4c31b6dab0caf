#pragma once

#include "quantscope/schemes/grouped/element.hpp"

namespace quantscope {

/// The codec of every format that stores codes of one width in `data`, and each group's parameters beside it.
std::unique_ptr<Codec> makeGroupedCodec(std::unique_ptr<Element> element, const Scheme& scheme, const Shape& shape,
                                        const Options& options);

}  // namespace quantscope
