#pragma once

#include "quantscope/kernels/matmul/levels.hpp"

namespace quantscope::matmul {

/// The largest factors that keep each row's length, its words and its parameters within their limits, or the mark of an
/// uneven run. `columns` are the run's weights. Without `guards`, no spread makes it uneven.
kernels::RunFactors chooseFactors(const kernels::WordFormat& format, const kernels::WordRun& run,
                                  const std::uint8_t* panel, const kernels::Lanes<float>* columns, bool guards);

}  // namespace quantscope::matmul
