#include "quantscope/network/backward/probes.hpp"

#include <cmath>
#include <vector>

#include "quantscope/kernels/network/curves.hpp"
#include "quantscope/kernels/network/vectors.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/kernels/reduce/reduce.hpp"

namespace quantscope::network {
namespace {

using namespace kernels;

/// Writes random signs, less their part along a vector of length 1.
void signsAcross(std::span<const float> unit, std::uint64_t seed, std::span<float> out) {
  double along = 0;
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < unit.size(); ++i, bits >>= 1) {
    if (i % 64 == 0) {
      // SplitMix64's mixing function.
      bits = (seed << 32) + i + 0x9E3779B97F4A7C15U;
      bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
      bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
      bits ^= bits >> 31;
    }
    out[i] = static_cast<float>(static_cast<int>(bits & 1) * 2 - 1);
    along += out[i] * unit[i];
  }
  active<Vectors>().addScaled(static_cast<float>(-along), unit.data(), out);
}

/// Scales it to the length 1, and gives the factor. That is 0 for a vector of zeros.
float toUnit(std::span<float> vector) {
  const double length = std::sqrt(active<Reduce>().moments(vector, 0).second);
  const float factor = length > 1e-30 ? static_cast<float>(1 / length) : 0;
  for (float& value : vector) value *= factor;
  return factor;
}

}  // namespace

void probeLogits(std::span<float> logits, float cap, std::uint64_t seed) {
  // F = diag(p) − pᵀ · p, which is the projection across √p with each row and column times √p.
  std::vector<float> roots(logits.size());
  active<Curves>().exponentiate(logits, active<Curves>().largest(logits), 0.5F, roots.data());
  toUnit(roots);
  std::vector<float> slopes(cap > 0 ? logits.size() : 0);
  for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] = 1 - (logits[i] / cap) * (logits[i] / cap);
  signsAcross(roots, seed, logits);
  active<Vectors>().multiply(roots.data(), logits);
  if (cap > 0) active<Vectors>().multiply(slopes.data(), logits);
}

void probeEmbedding(std::span<float> embedding, std::uint64_t seed) {
  std::vector<float> unit(embedding.begin(), embedding.end());
  const float factor = toUnit(unit);
  signsAcross(unit, seed, embedding);
  for (float& value : embedding) value *= factor;
}

}  // namespace quantscope::network
