#include "quantscope/kernels/codec/bits.hpp"

namespace quantscope::kernels {
namespace {

void packScalar(std::span<const std::int32_t> codes, int bits, std::uint8_t* bytes) {
  const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
  std::uint64_t pending = 0;
  int held = 0;
  for (const std::int32_t code : codes) {
    pending |= (static_cast<std::uint32_t>(code) & mask) << held;
    for (held += bits; held >= 8; held -= 8, pending >>= 8) *bytes++ = static_cast<std::uint8_t>(pending);
  }
  if (held > 0) *bytes = static_cast<std::uint8_t>(pending);
}

void unpackScalar(const std::uint8_t* bytes, int bits, bool isSigned, std::span<std::int32_t> codes) {
  const int spare = 32 - bits;
  std::uint64_t pending = 0;
  int held = 0;
  for (std::int32_t& code : codes) {
    for (; held < bits; held += 8) pending |= std::uint64_t{*bytes++} << held;
    const std::uint32_t atTop = static_cast<std::uint32_t>(pending) << spare;
    code = isSigned ? static_cast<std::int32_t>(atTop) >> spare : static_cast<std::int32_t>(atTop >> spare);
    pending >>= bits;
    held -= bits;
  }
}

}  // namespace

const Bits Bits::scalar{packScalar, unpackScalar};

}  // namespace quantscope::kernels
