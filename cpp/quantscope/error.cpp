#include "quantscope/error.hpp"

#include <cmath>

#include "quantscope/numeric/decimal.hpp"

namespace quantscope {

const char* codeName(ErrorCode code) {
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
    out += formatDecimal(number_, single_);
  }
}

std::string text(std::initializer_list<Word> words) {
  std::string out;
  for (const Word& word : words) word.appendTo(out);
  return out;
}

void fail(ErrorCode code, std::initializer_list<Word> words) { throw Error(code, text(words)); }

}  // namespace quantscope
