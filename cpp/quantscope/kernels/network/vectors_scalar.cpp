#include "quantscope/kernels/network/vectors.hpp"

namespace quantscope::kernels {
namespace {

void addScaled(float factor, const float* term, std::span<float> sum) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += factor * term[i];
}

void multiply(const float* factors, std::span<float> product) {
  for (std::size_t i = 0; i < product.size(); ++i) product[i] *= factors[i];
}

}  // namespace

const Vectors Vectors::scalar = {kernels::addScaled, kernels::multiply};

}  // namespace quantscope::kernels
