#include "quantscope/numeric/decimal.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace quantscope {
namespace {

double timesPowerOfTen(double x, int exponent) {
  while (exponent != 0) {
    const int step = std::clamp(exponent, -22, 22);
    double power = 1;
    for (int i = 0; i < std::abs(step); ++i) power *= 10;
    x = step > 0 ? x * power : x / power;
    exponent -= step;
  }
  return x;
}

bool take(std::string_view& text, char wanted) {
  const bool found = text.starts_with(wanted);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

double takeSign(std::string_view& text) { return !take(text, '+') && take(text, '-') ? -1 : 1; }

/// Appends the leading digits to `value`, and returns how many there were.
int takeDigits(std::string_view& text, double& value) {
  int count = 0;
  for (; !text.empty() && text[0] >= '0' && text[0] <= '9'; text.remove_prefix(1), ++count)
    value = value * 10 + (text[0] - '0');
  return count;
}

std::string digitsOf(std::uint64_t number) {
  std::string digits;
  do digits.insert(digits.begin(), static_cast<char>('0' + number % 10));
  while ((number /= 10) > 0);
  return digits;
}

}  // namespace

double parseDecimal(std::string_view text) {
  const double sign = takeSign(text);
  double digits = 0;
  const int whole = takeDigits(text, digits);
  const int fraction = take(text, '.') ? takeDigits(text, digits) : 0;
  double exponent = 0;
  if (take(text, 'e')) {
    const double exponentSign = takeSign(text);
    if (takeDigits(text, exponent) == 0) return NAN;
    exponent = exponentSign * std::min(exponent, 1000.0);
  }
  return whole + fraction > 0 && text.empty() ? sign * timesPowerOfTen(digits, static_cast<int>(exponent) - fraction)
                                              : NAN;
}

std::string formatDecimal(double number, bool single) {
  const double magnitude = std::abs(number);
  const std::string sign = number < 0 ? "-" : "";
  if (magnitude < 1e15 && magnitude == std::trunc(magnitude))
    return sign + digitsOf(static_cast<std::uint64_t>(magnitude));

  // magnitude ≈ digits × 10^exponent. It starts at one digit or none, and takes more until it reads back.
  int exponent = static_cast<int>(std::log10(magnitude)) + 1;
  double digits = 0;
  for (double read = 0; read != magnitude && !(single && static_cast<float>(read) == magnitude) && digits < 1e14;) {
    digits = std::nearbyint(timesPowerOfTen(magnitude, -(--exponent)));
    read = timesPowerOfTen(digits, exponent);
  }
  std::string out = digitsOf(static_cast<std::uint64_t>(digits));
  for (; out.ends_with('0'); out.pop_back()) ++exponent;
  const int point = static_cast<int>(out.size()) + exponent;
  if (point < -5 || point > 15) {
    if (out.size() > 1) out.insert(1, ".");
    return sign + out + (point > 0 ? "e" : "e-") + digitsOf(std::abs(point - 1));
  }
  if (exponent >= 0) return sign + out.append(exponent, '0');
  return sign + (point > 0 ? out.insert(point, ".") : out.insert(0, -point, '0').insert(0, "0."));
}

}  // namespace quantscope
