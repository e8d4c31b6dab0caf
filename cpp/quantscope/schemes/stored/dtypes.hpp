#pragma once

#include <span>
#include <string_view>

#include "quantscope/schemes/formats.hpp"

// The types that model files store.
namespace quantscope {

/// The rest of the format table: the types that are read or copied, but never encoded. They are listed apart so that
/// a binary that opens no files does not link their decoders.
std::span<const Format> decodeOnlyFormats();

/// Decodes `bytes`, which must hold exactly `values.size()` values of that type, with its row's Decoder or codec.
void decodeElements(std::string_view dtype, std::span<const std::uint8_t> bytes, Index first, std::span<float> values);

}  // namespace quantscope
