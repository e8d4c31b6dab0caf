#include "quantscope/schemes/stored/bit_fields.hpp"

#include <numeric>

#include "quantscope/schemes/stored/patches.hpp"
#include "support.hpp"

using namespace quantscope;
using Bytes = std::vector<std::uint8_t>;
using Floats = std::vector<float>;
using Order = BitFields::Order;

namespace {

/// From exactly the bytes that the layout asks for, so that the sanitizer sees a read beyond them.
Floats unpacked(const BitFields& fields, const Bytes& bytes, Index first, std::size_t count) {
  Floats levels(std::size_t{1} << fields.bits);
  std::iota(levels.begin(), levels.end(), 0.0F);
  const Index start = fields.firstByteAt(first);
  const Index end = std::min<Index>(fields.endByteAt(first + count - 1), bytes.size());
  const auto needed = std::span(bytes).subspan(toSize(start), toSize(end - start));
  Floats values(count);
  unpackFields(fields, Bytes(needed.begin(), needed.end()), levels, first, values);
  return values;
}

}  // namespace

TEST_CASE("Codes of every width unpack along rows and down columns, wherever a chunk is cut") {
  constexpr std::size_t kRows = 37;
  constexpr std::size_t kColumns = 5;
  const int bits = GENERATE(range(1, 9));
  const bool down = GENERATE(false, true);
  const BitFields fields{down ? Order::down : Order::lowFirst, bits, kColumns, down ? 4 * kColumns : 8};
  Bytes bytes(toSize((down ? ceilDiv(kRows * bits, 32) : kRows) * fields.rowBytes));
  Floats expected;
  for (std::size_t i = 0; i < kRows * kColumns; ++i) {
    const std::size_t code = ((i * 167) + (i / 7)) % (1U << bits);
    expected.push_back(static_cast<float>(code));
    for (int bit = 0; bit < bits; ++bit) {
      const std::size_t at = ((down ? i / kColumns : i % kColumns) * bits) + bit;
      const Index byte = down ? (at / 32 * fields.rowBytes) + (i % kColumns * 4) + (at % 32 / 8)
                              : (i / kColumns * fields.rowBytes) + (at / 8);
      bytes[toSize(byte)] |= ((code >> bit) & 1U) << (at % 8);
    }
  }
  for (std::size_t first = 0; first < expected.size(); first += 13) {
    for (const std::size_t count : {std::size_t{1}, expected.size() - first}) {
      const auto wanted = std::span(expected).subspan(first, count);
      CHECK(unpacked(fields, bytes, first, count) == Floats(wanted.begin(), wanted.end()));
    }
  }
}

TEST_CASE("bitsandbytes starts in the high bits, and AWQ puts the even rows first") {
  CHECK(unpacked({Order::highFirst, 4, 4, 2}, {0x12, 0x34, 0x50}, 1, 4) == Floats{2, 3, 4, 5});
  CHECK(unpacked({Order::downEvenFirst, 4, 1, 4}, {0x20, 0x64, 0x31, 0x75}, 0, 8) == Floats{0, 1, 2, 3, 4, 5, 6, 7});
}

TEST_CASE("Too few bytes or levels are refused") {
  CHECK_THROWS_WITH(unpacked({Order::lowFirst, 4, 4, 2}, {1, 2, 3}, 0, 8), Catch::Contains("1 bytes early"));
  CHECK_THROWS_WITH(unpacked({Order::down, 4, 1, 4}, {1, 2, 3, 4}, 0, 9), Catch::Contains("early"));
  Floats values(1);
  CHECK_THROWS_WITH(unpackFields({}, Bytes{1}, Floats(16), 0, values), Catch::Contains("16 levels"));
}

TEST_CASE("Each operation takes its operand from the column's own group") {
  const Floats groups{1, 0, 0, 1};
  const auto applied = [](Operation operation, const Floats& indices) {
    Floats values(5, 8);
    applyScales({4, 1, 1, 2, indices}, Floats{1, 2, 4, 8}, 2, values, operation);
    return values;
  };
  CHECK(applied(Operation::multiply, groups) == Floats{8, 16, 64, 32, 32});
  CHECK(applied(Operation::divide, groups) == Floats{8, 4, 1, 2, 2});
  CHECK(applied(Operation::add, {}) == Floats{10, 10, 12, 12, 16});
  CHECK(applied(Operation::subtract, {}) == Floats{6, 6, 4, 4, 0});
  CHECK_THROWS_WITH(applied(Operation::add, {0, 2, 0, 0}), Catch::Contains("Column 1"));
  CHECK_THROWS_WITH(applied(Operation::add, {0, -1, 0, 0}), Catch::Contains("Column 1"));
  CHECK_THROWS_WITH(applied(Operation::add, {0}), Catch::Contains("1 group indices"));
}

TEST_CASE("Rows of codes are spread to whole bytes, with an offset that wraps round") {
  // Two rows of three codes: 1 2 3, and 15 8 0.
  const Bytes codes{0x21, 0xf3, 0x08};
  CHECK(spreadRows({Order::lowFirst, 4, 3, 2}, codes, 2, 0) == Bytes{0x21, 0x03, 0x8f, 0x00});
  CHECK(spreadRows({Order::lowFirst, 4, 3, 3}, codes, 2, 8) == Bytes{0xa9, 0x0b, 0x00, 0x07, 0x08, 0x00});
  CHECK(spreadRows({Order::lowFirst, 8, 1, 2}, codes, 3, 128) == Bytes{0xa1, 0x00, 0x73, 0x00, 0x88, 0x00});
  CHECK_THROWS(spreadRows({Order::lowFirst, 4, 3, 2}, codes, 3, 0));
  CHECK_THROWS(spreadRows({Order::lowFirst, 4, 3, 1}, codes, 2, 0));
}
