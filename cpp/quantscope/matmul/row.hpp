#pragma once

#include <memory>
#include <vector>

#include "quantscope/matmul/part.hpp"
#include "quantscope/schemes/grouped/element.hpp"
#include "quantscope/schemes/grouped/grouping.hpp"

namespace quantscope::matmul {

/// One encoded row, apart from its matrix: with a copy of each parameter that it shares with other rows. A new Row is
/// blank, which is how a removed row is stored.
struct Row {
  Row(const Scheme& scheme, std::size_t columns);
  Row(const Row&) = delete;
  Row& operator=(const Row&) = delete;
  ~Row();

  /// Fills `values`.
  void decode();
  /// Sets each code to the one that means zero in its group. There must be an element.
  void encodeZeros();

  /// The bytes of the codes, without tiles.
  [[nodiscard]] std::size_t dataBytes() const;
  /// These copy all that the scheme stores but the codes, and return how many bytes that takes. `to` may be null.
  std::size_t saveParameters(std::uint8_t* to) const;
  std::size_t loadParameters(const std::uint8_t* from);
  /// The `phase` of that row of a matrix.
  [[nodiscard]] std::size_t phaseAt(Index row) const;

  Scheme scheme;
  std::unique_ptr<Codec> codec;      ///< Of a matrix of one row, without tiles.
  std::unique_ptr<Element> element;  ///< With one, `codes` hold the row. Without, `packed.data` does.
  Sizes sizes;
  bool perColumn;
  bool isBlank = true;
  std::size_t run;        ///< The columns of a group.
  std::size_t phase = 0;  ///< How many values of the first group lie in earlier rows.
  float globalScale = 1;
  /// The scales, zero points and offsets are of the groups that the row touches, even where the scheme stores none.
  Packed packed;
  std::vector<std::int32_t> codes;
  std::vector<float> values;

 private:
  struct Field {
    const void* first;
    std::size_t bytes;
  };

  [[nodiscard]] std::array<Field, 6> fields() const;
  void convert(bool decodes);
};

/// Cuts a source into rows, and checks it as decoding does.
class RowReader {
 public:
  explicit RowReader(const Source& source);
  /// Fills `row`, with its values and its codes too.
  void next();

  Row row;

 private:
  void readParameters();

  std::unique_ptr<Codec> codec_;
  /// The codec unpacks and checks the codes, while a second reader follows it for what is copied as it is stored.
  std::unique_ptr<PackedReader> decoded_;
  std::unique_ptr<PackedReader> stored_;
  Grouping grouping_;
  Index index_ = 0;
  Index firstGroup_ = 0;  ///< The groups in `row`.
  Index endGroup_ = 0;
  std::vector<float> values_;  ///< A slab, of which `used_` values have gone into rows.
  std::vector<std::int32_t> codes_;
  std::size_t used_ = 0;
};

}  // namespace quantscope::matmul
