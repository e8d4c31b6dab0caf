#include "quantscope/error.hpp"

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace quantscope {

std::string_view codeName(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalidArgument: return "INVALID_ARGUMENT";
    case ErrorCode::invalidScheme: return "INVALID_SCHEME";
    case ErrorCode::invalidShape: return "INVALID_SHAPE";
    case ErrorCode::invalidData: return "INVALID_DATA";
    case ErrorCode::nonFinite: return "NON_FINITE";
    case ErrorCode::overflow: return "OVERFLOW";
    case ErrorCode::outOfMemory: return "OUT_OF_MEMORY";
  }
  return "INTERNAL";
}

void Word::appendTo(std::string& out) const {
  if (text_.data() != nullptr) {
    out += text_;
  } else if (std::isnan(number_)) {
    out += "NaN";
  } else if (std::isinf(number_)) {
    out += number_ > 0 ? "Infinity" : "-Infinity";
  } else {
    std::array<char, 32> digits{};
    const bool whole = std::abs(number_) < 1e15 && number_ == std::trunc(number_);
    for (int precision = whole ? 15 : 1; precision <= 17; ++precision) {
      std::snprintf(digits.data(), digits.size(), "%.*g", precision, number_);
      const double read = std::strtod(digits.data(), nullptr);
      if (read == number_ || (single_ && static_cast<float>(read) == number_)) break;
    }
    out += digits.data();
  }
}

std::string text(std::initializer_list<Word> words) {
  std::string out;
  for (const Word& word : words) word.appendTo(out);
  return out;
}

void fail(ErrorCode code, std::initializer_list<Word> words) { throw Error(code, text(words)); }

}  // namespace quantscope
