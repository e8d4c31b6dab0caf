#pragma once

#include "quantscope/schemes/formats.hpp"

// binary: a bit for each value, set if the value is above 0, which decodes to 1 or −1. A row's first value is in the
// highest bit of its first byte, and its last byte is filled with zeros, as by NumPy's packbits.
namespace quantscope {

std::unique_ptr<Codec> makeBinaryCodec(const Scheme& scheme, const Shape& shape, const Options& options);

inline bool isBinary(const Scheme& scheme) { return scheme.format->codec == makeBinaryCodec; }

/// The byte of the first eight of `count` values.
std::uint8_t signsOf(const float* values, std::size_t count);

}  // namespace quantscope
