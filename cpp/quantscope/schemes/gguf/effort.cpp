#include "quantscope/schemes/gguf/effort.hpp"

#include <array>

namespace quantscope::gguf {
namespace {

struct Row {
  std::string_view format;
  Effort quick;
  Effort thorough;
};

// Tuned on real weights, with and without importance. Uneven importance calls for the wider overshoots, since it can
// pay to clip a value that hardly matters.
constexpr std::array<Row, 12> kEfforts = {{
    {"q8_0", {12, 0, -8, 1}, {48, 0, -18, 2}},
    {"q5_0", {10, 6, -14, 12}, {24, 16, -20, 20}},
    {"q5_1", {16, 0, -6, 4}, {64, 0, -9, 5}},
    {"q4_0", {8, 6, -12, 24}, {18, 14, -18, 40}},
    {"q4_1", {16, 0, -6, 7}, {64, 0, -9, 12}},
    {"q6_k", {10, 4, -18, 4, 2, 1, 1}, {28, 20, -32, 10, 4, 1, 4}},
    {"q5_k", {12, 0, -4, 3, 2, 2, 1}, {40, 0, -6, 5, 4, 3, 4}},
    {"q4_k", {12, 0, -7, 7, 2, 2, 1}, {40, 0, -9, 11, 4, 3, 4}},
    {"q3_k", {6, 4, -20, 40, 2, 1, 1}, {14, 10, -30, 70, 3, 1, 4}},
    {"q2_k", {8, 0, -5, 40, 2, 2, 1}, {24, 0, -20, 58, 3, 3, 6}},
    {"iq4_nl", {7, 5, -18, 18}, {20, 16, -25, 40}},
    {"iq4_xs", {7, 5, -18, 18, 2, 1, 1}, {20, 16, -25, 40, 3, 1, 4}},
}};

}  // namespace

Effort effortFor(std::string_view format, bool thorough) {
  for (const Row& row : kEfforts) {
    if (row.format == format) return thorough ? row.thorough : row.quick;
  }
  return {};
}

}  // namespace quantscope::gguf
