// Feeding values to jobs.
#include <emscripten/em_js.h>

#include <array>

#include "js.hpp"
#include "quantscope/kernels/codec/convert.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/schemes/codec.hpp"
#include "quantscope/stream/job.hpp"

// As `copyIn`, in one call into JavaScript. That takes a tenth off a long tensor's time.
EM_JS(void, copyBytes, (emscripten::EM_VAL bytes, std::size_t first, std::size_t count, void* to),
      { HEAPU8.set(Emval.toValue(bytes).subarray(first, first + count), to >>> 0); });

namespace quantscope::js {
namespace {

EMSCRIPTEN_DECLARE_VAL_TYPE(Jobs);
EMSCRIPTEN_DECLARE_VAL_TYPE(ChunkType);

/// Copies a chunk in once, in pieces that are still in the cache when the jobs read them. A piece is a few slabs, since
/// each copy is a call into JavaScript. A chunk is under 2 GiB.
void push(const Jobs& array, const Bytes& bytes, const ChunkType& dtype) {
  // Some CPUs copy ten times more slowly to an address that is 1 to 31 bytes further into its page than the source.
  alignas(64) static std::array<float, 2 * kSlabValues> piece;
  alignas(16) static std::array<float, kSlabValues> widened;
  auto* const staged = reinterpret_cast<std::uint8_t*>(piece.data());
  std::vector<Job*> jobs(lengthOf(array));
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i] = array[i].as<Job*>(emscripten::allow_raw_pointers());

  const auto type = dtype.as<std::string>();
  const kernels::Convert& convert = kernels::active<kernels::Convert>();
  const std::size_t width = type == "F32" ? 4 : 2;
  const std::size_t count = lengthOf(bytes) / width;
  const std::size_t pieceValues = sizeof piece / width;
  for (std::size_t first = 0; first < count; first += kSlabValues) {
    const std::size_t at = first % pieceValues;
    if (at == 0) copyBytes(bytes.as_handle(), first * width, std::min(pieceValues, count - first) * width, staged);
    const std::span<float> values(width == 4 ? &piece[at] : widened.data(), std::min(kSlabValues, count - first));
    if (width == 2) (type == "F16" ? convert.decodeF16 : convert.decodeBf16)(staged + 2 * at, values);
    for (Job* job : jobs) {
      if (!job->done()) job->push(values);
    }
  }
}

}  // namespace

EMSCRIPTEN_BINDINGS(jobs) {
  emscripten::register_type<Jobs>("readonly Job[]");
  emscripten::register_type<ChunkType>("'F32' | 'F16' | 'BF16'");
  emscripten::class_<Job>("Job").function("done", &Job::done);
  emscripten::function("push", &push);
}

}  // namespace quantscope::js
