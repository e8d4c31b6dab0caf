#include "quantscope/matmul/general_part.hpp"

#include <algorithm>

#include "quantscope/kernels/matmul/scaling.hpp"
#include "quantscope/kernels/path.hpp"
#include "quantscope/schemes/formats.hpp"

namespace quantscope::matmul {
namespace {

/// In pieces, since a reader may hold a copy of each.
template <class T>
void readAll(PackedReader& in, std::span<const T> (PackedReader::*read)(std::size_t), Index length,
             std::vector<T>& into) {
  into.resize(toSize(length));
  for (std::size_t at = 0; at < into.size(); at += kSlabValues) {
    std::ranges::copy((in.*read)(std::min(kSlabValues, into.size() - at)), &into[at]);
  }
}

}  // namespace

std::size_t GeneralPart::bytes() const {
  return packed_.data.size() + packed_.widths.size() +
         4 * (packed_.scales.size() + packed_.zeroPoints.size() + packed_.offsets.size());
}

bool GeneralPart::append(const Source& source, const RowSink& check) {
  // Groups and packed bits may run across rows, so two encoded matrices cannot be joined.
  if (rows() > 0) return false;
  decodeRows(*makeCodec(source.scheme, source.shape), *source.open(), check);
  const auto in = source.open();
  const Sizes sizes = in->sizes();
  readAll(*in, &PackedReader::data, sizes.data, packed_.data);
  readAll(*in, &PackedReader::scales, sizes.scales, packed_.scales);
  readAll(*in, &PackedReader::zeroPoints, sizes.zeroPoints, packed_.zeroPoints);
  readAll(*in, &PackedReader::offsets, sizes.offsets, packed_.offsets);
  readAll(*in, &PackedReader::widths, sizes.widths, packed_.widths);
  if (sizes.globalScale) packed_.globalScale = in->globalScale();
  scheme_ = source.scheme;
  shape_ = source.shape;
  return true;
}

void GeneralPart::multiply(Rows<const float> x, Results<float> out, const std::uint8_t* /*wanted*/) const {
  const auto dot = kernels::active<kernels::ScalingKernels>().dot;
  MemoryReader in(packed_);
  decodeRows(*makeCodec(scheme_, shape_), in, [&](std::span<const float> weights, std::span<const std::int32_t>) {
    for (std::size_t row = 0; row < x.count; ++row) {
      out.first[row * out.stride] = dot(x.row(row), weights.data(), x.columns);
    }
    ++out.first;
  });
}

}  // namespace quantscope::matmul
