#pragma once

#include "quantscope/kernels/matmul/levels.hpp"

namespace quantscope::matmul {

/// The largest factors that keep each row's length, its words and its parameters within their limits, or the mark of an
/// uneven run. `columns` are the run's weights. Without `guards`, no spread makes it uneven.
kernels::RunFactors chooseFactors(const kernels::WordFormat& format, const kernels::WordRun& run,
                                  const std::uint8_t* panel, const kernels::Lanes<float>* columns, bool guards);

/// RunFactors::lacks, of the words that were made of `length` columns.
kernels::Lanes<std::int8_t> lacksOf(const kernels::UnpackedChunk& words, const kernels::Lanes<float>& unit,
                                    const kernels::Lanes<float>* columns, std::size_t length);

}  // namespace quantscope::matmul
