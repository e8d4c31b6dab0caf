#include "quantscope/schemes/gguf/effort.hpp"

#include <array>

namespace quantscope::gguf {
namespace {

struct Row {
  std::string_view format;
  Effort quick;
  Effort thorough;
};

constexpr std::array<Row, 12> kEfforts = {{
    {"q8_0", {12, 0, -6, 1}, {32, 0, -10, 1}},
    {"q5_0", {8, 4, -12, 6}, {20, 12, -16, 8}},
    {"q5_1", {12, 0, -3, 3}, {48, 0, -4, 4}},
    {"q4_0", {8, 4, -12, 12}, {16, 10, -18, 18}},
    {"q4_1", {12, 0, -4, 6}, {48, 0, -6, 8}},
    {"q6_k", {10, 4, -12, 2, 2, 1, 1}, {24, 20, -20, 3, 5, 1, 4}},
    {"q5_k", {10, 0, -3, 3, 2, 2, 1}, {32, 0, -4, 4, 5, 3, 4}},
    {"q4_k", {8, 0, -4, 6, 2, 2, 1}, {32, 0, -6, 8, 5, 3, 4}},
    {"q3_k", {4, 2, -15, 20, 2, 1, 1}, {12, 8, -25, 30, 3, 1, 4}},
    {"q2_k", {6, 0, -5, 25, 2, 2, 1}, {24, 0, -12, 35, 3, 3, 8}},
    {"iq4_nl", {8, 6, -12, 12}, {20, 20, -25, 20}},
    {"iq4_xs", {8, 6, -12, 12, 2, 1, 1}, {20, 20, -25, 20, 3, 1, 4}},
}};

}  // namespace

Effort effortFor(std::string_view format, bool thorough, bool /*weighted*/) {
  for (const Row& row : kEfforts) {
    if (row.format == format) return thorough ? row.thorough : row.quick;
  }
  return {};
}

}  // namespace quantscope::gguf
