#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace quantscope {

/// Each value has a stable name, which is the `code` of a QuantscopeError in JavaScript.
enum class ErrorCode : std::uint8_t {
  invalidArgument,
  invalidScheme,
  invalidShape,
  invalidData,  ///< A Quantized or a saved state that contradicts itself.
  nonFinite,
  overflow,
  outOfMemory,
};

const char* codeName(ErrorCode code);

class Error : public std::exception {
 public:
  Error(ErrorCode code, std::string message) : code_(code), message_(std::move(message)) {}
  [[nodiscard]] ErrorCode code() const { return code_; }
  [[nodiscard]] const char* what() const noexcept override { return message_.c_str(); }

 private:
  ErrorCode code_;
  std::string message_;
};

/// A piece of a message: text, which it does not own, or a number. Streams and std::format would double the binary.
class Word {
 public:
  Word(const char* text) : text_(text) {}
  Word(std::string_view text) : text_(text.empty() ? "" : text) {}
  Word(const std::string& text) : text_(text) {}
  template <std::integral T>
  Word(T number) : number_(static_cast<double>(number)) {}
  Word(float number) : number_(number), single_(true) {}
  Word(double number) : number_(number) {}

  /// A number takes the fewest digits that read back as the same value.
  void appendTo(std::string& out) const;

 private:
  std::string_view text_;
  double number_ = 0;
  bool single_ = false;
};

std::string text(std::initializer_list<Word> words);
[[noreturn]] void fail(ErrorCode code, std::initializer_list<Word> words);

}  // namespace quantscope
