#include <bit>
#include <cmath>
#include <cstring>

#include "quantscope/kernels/matmul/scaling.hpp"

// The references are marked cold so that they are compiled for size.
namespace quantscope::kernels {
namespace {

[[gnu::cold]] void quantize(const float* values, std::size_t length, std::size_t segment, float limit,
                            ActivationChunk& out) {
  for (std::size_t first = 0, index = 0; first < length; first += segment, ++index) {
    const std::size_t end = std::min(first + segment, length);
    float peak = 0;
    for (std::size_t i = first; i < end; ++i) peak = std::max(peak, std::abs(values[i]));
    out.scales[index] = activationScale(peak, limit);
    const float inverse = peak == 0 ? 0 : 1 / out.scales[index];
    out.sums[index] = 0;
    for (std::size_t i = first; i < end; ++i) {
      out.codes[i] = static_cast<std::int16_t>(roundedToEven(values[i] * inverse));
      out.sums[index] += out.codes[i];
    }
  }
}

[[gnu::cold]] void widen(const std::uint8_t* bytes, std::size_t length, int flip, int zero, ActivationChunk& out) {
  out.sums[0] = 0;
  for (std::size_t i = 0; i < length; ++i) {
    out.codes[i] = static_cast<std::int16_t>((bytes[i] ^ flip) - zero);
    out.sums[0] += out.codes[i];
  }
}

[[gnu::cold]] void expandScales(ScaleType type, const std::uint8_t* stored, std::size_t count, Lanes<float>* out) {
  for (std::size_t i = 0; i < count * kPanelRows; ++i) {
    out[i / kPanelRows][i % kPanelRows] = scaleAt(type, stored, i);
  }
}

[[gnu::cold]] void expandBytes(const Lanes<std::int8_t>* bytes, std::size_t count, Lanes<float>* out) {
  for (std::size_t i = 0; i < count * kPanelRows; ++i) {
    out[i / kPanelRows][i % kPanelRows] = bytes[i / kPanelRows][i % kPanelRows];
  }
}

[[gnu::cold]] void expandSuper(const SuperFormat& format, const std::uint8_t* block, Lanes<float>* scales,
                               Lanes<float>* offsets) {
  for (std::size_t i = 0; i < format.groups * kPanelRows; ++i) {
    const std::size_t group = i / kPanelRows;
    const std::size_t lane = i % kPanelRows;
    scales[group][lane] = scaleAt(ScaleType::f16, block, lane) * format.get(block, group, lane);
    if (!format.hasMins) continue;
    const float min =
        scaleAt(ScaleType::f16, block, kPanelRows + lane) * format.get(block, format.groups + group, lane);
    offsets[group][lane] = format.centre * scales[group][lane] - min;
  }
}

[[gnu::cold]] void accumulate(const ActivationChunk* rows, std::size_t count, const DotTile* tiles,
                              std::size_t segments, const std::uint32_t* groups, const PanelGrids& grids,
                              Lanes<float>* out) {
  for (std::size_t i = 0; i < count * kPanelRows; ++i) {
    const std::size_t row = i / kPanelRows;
    const std::size_t lane = i % kPanelRows;
    float& result = out[row][lane];
    for (std::size_t index = 0; index < segments; ++index) {
      const float scale = rows[row].scales[index];
      const auto sum = static_cast<float>(rows[row].sums[index]);
      const DotTile& tile = tiles[index + row / kTileRows];
      auto term = static_cast<float>(tile.dots[row % kTileRows][lane]);
      if (grids.zeros != nullptr) term -= grids.zeros[groups[index]][lane] * sum;
      term *= grids.scales[groups[index]][lane] * scale;
      if (grids.offsets != nullptr) term += grids.offsets[groups[index]][lane] * (sum * scale);
      result += term;
    }
  }
}

[[gnu::cold]] void accumulateExact(const ActivationChunk* rows, std::size_t count, const DotTile* tiles,
                                   const Lanes<std::int32_t>& zeros, Lanes<std::int32_t>* out) {
  for (std::size_t i = 0; i < count * kPanelRows; ++i) {
    const std::size_t row = i / kPanelRows;
    const std::size_t lane = i % kPanelRows;
    out[row][lane] += tiles[row / kTileRows].dots[row % kTileRows][lane] - zeros[lane] * rows[row].sums[0];
  }
}

[[gnu::cold]] float dot(const float* a, const float* b, std::size_t length) {
  float runs[16] = {};
  std::size_t i = 0;
  for (; i < length / 16 * 16; ++i) runs[i % 16] += a[i] * b[i];
  for (std::size_t half = 8; half > 0; half /= 2) {
    for (std::size_t run = 0; run < half; ++run) runs[run] += runs[run + half];
  }
  for (; i < length; ++i) runs[0] += a[i] * b[i];
  return runs[0];
}

[[gnu::cold]] void moveResults(void* from, std::size_t rows, void* to, std::size_t stride) {
  for (std::size_t row = 0; row < rows; ++row) {
    std::memcpy(static_cast<float*>(to) + row * stride, static_cast<float*>(from) + row * kPanelRows,
                sizeof(Lanes<float>));
  }
  std::memset(from, 0, rows * sizeof(Lanes<float>));
}

void blend(std::uint8_t& byte, int value, int mask, std::size_t shift) {
  byte = static_cast<std::uint8_t>((byte & ~(mask << shift)) | (value & mask) << shift);
}

}  // namespace

[[gnu::noinline]] int SuperFormat::get(const std::uint8_t* block, std::size_t index, std::size_t lane) const {
  if (bits == 8) return static_cast<std::int8_t>(block[lowAt(index) + lane]);
  const int high = bits == 6 ? block[highAt(index) + lane] >> (index % 4 * 2) & 3 : 0;
  return lowest + (block[lowAt(index) + lane] >> (index % 2 * 4) & 15) + 16 * high;
}

void SuperFormat::put(std::uint8_t* block, std::size_t index, std::size_t lane, int multiplier) const {
  if (bits == 8) return blend(block[lowAt(index) + lane], multiplier, 255, 0);
  blend(block[lowAt(index) + lane], multiplier - lowest, 15, index % 2 * 4);
  if (bits == 6) blend(block[highAt(index) + lane], (multiplier - lowest) / 16, 3, index % 4 * 2);
}

const ScalingKernels ScalingKernels::scalar = {kernels::quantize,        kernels::widen,       kernels::expandScales,
                                               kernels::expandBytes,     kernels::expandSuper, kernels::accumulate,
                                               kernels::accumulateExact, kernels::moveResults, kernels::dot};

}  // namespace quantscope::kernels
