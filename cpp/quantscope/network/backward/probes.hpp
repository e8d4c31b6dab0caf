#pragma once

#include <cstdint>
#include <span>

// Where a backward pass starts. For a small change d in a model's outputs, the loss is about ½ d · F · dᵀ. A probe is a
// random g whose mean gᵀ · g is F, so the loss is also the mean of ½ (g · d)², which the chain rule can carry back to
// any weight. Random signs give that with far less noise than drawing a next token does.
namespace quantscope::network {

/// Replaces logits with a probe of their KL divergence. With a `cap`, it is of the logits before they were capped.
void probeLogits(std::span<float> logits, float cap, std::uint64_t seed);

/// Replaces an embedding with a probe of 1 − its cosine.
void probeEmbedding(std::span<float> embedding, std::uint64_t seed);

}  // namespace quantscope::network
