#include <functional>

#include "quantscope/error.hpp"
#include "quantscope/numeric/decimal.hpp"
#include "quantscope/numeric/float_type.hpp"
#include "quantscope/numeric/half.hpp"
#include "quantscope/numeric/minifloat.hpp"
#include "quantscope/numeric/rounding.hpp"
#include "support.hpp"

using namespace quantscope;

namespace {

/// A float type by its definition, and the functions under test.
struct Type {
  int exponentBits, mantissaBits, largestCode;
  std::function<float(int)> decode;
  std::function<int(float)> encode;

  [[nodiscard]] double defined(int code) const {
    const int exponent = code >> mantissaBits;
    const double fraction = std::ldexp(code % (1 << mantissaBits), -mantissaBits);
    return std::ldexp(exponent == 0 ? 2 * fraction : 1 + fraction, exponent - ((1 << (exponentBits - 1)) - 1));
  }

  /// Each code decodes as defined and encodes to itself; a tie goes to the even code, and its neighbours to the nearer.
  [[nodiscard]] int firstWrongCode() const {
    const int sign = 1 << (exponentBits + mantissaBits);
    for (int code = 0; code < sign; ++code) {
      const float value = decode(code);
      bool right = !std::isfinite(value) && !std::isfinite(decode(code | sign));
      if (code <= largestCode)
        right = value == defined(code) && decode(code | sign) == -value && encode(value) == code &&
                encode(-value) == (code | sign);
      if (right && code < largestCode) {
        const auto tie = static_cast<float>((defined(code) + defined(code + 1)) / 2);
        right = encode(tie) == code + code % 2 && encode(std::nextafter(tie, 0.0F)) == code &&
                encode(std::nextafter(tie, INFINITY)) == code + 1;
      }
      if (!right) return code;
    }
    return -1;
  }
};

}  // namespace

TEST_CASE("Every code point of every float type follows its definition") {
  CHECK(Type{5, 10, 0x7BFF, fromF16, toF16}.firstWrongCode() == -1);
  CHECK(Type{8, 7, 0x7F7F, fromBf16, toBf16}.firstWrongCode() == -1);
  for (const auto& [each, largest] :
       {std::pair{kE4M3, 448.0F}, {kE5M2, 57344.0F}, {kE2M3, 7.5F}, {kE3M2, 28.0F}, {kE2M1, 6.0F}}) {
    const Minifloat type = each;
    CHECK(Type{type.exponentBits, type.mantissaBits, type.largestCode, [&](int code) { return type.decode(code); },
               [&](float x) { return type.encode(x); }}
              .firstWrongCode() == -1);
    CHECK(type.decode(type.encode(1e30F)) == largest);
  }
  CHECK(fromF16(toF16(65519.996F)) == 65504);
  CHECK(std::isinf(fromF16(toF16(65520))));
}

TEST_CASE("Directed rounding to a stored type never crosses the value") {
  CHECK(storeUp(FloatType::f16, 1.0001F) == 1 + 0x1p-10F);
  CHECK(storeDown(FloatType::f16, -1.0001F) == -1 - 0x1p-10F);
  CHECK(storeDown(FloatType::bf16, 1.007F) == 1);
  CHECK(storeUp(FloatType::f16, 1e-30F) == 0x1p-24F);
  CHECK(storeDown(FloatType::f16, 1e6F) == 65504);
  CHECK(std::isinf(storeUp(FloatType::f16, 65505)));
}

TEST_CASE("Rounding is not fooled by the float just below a half") {
  CHECK(roundAs(Rounding::away, 0.49999997F) == 0);
  CHECK(roundAs(Rounding::up, 0.49999997F) == 0);
  CHECK(roundAs(Rounding::up, -0.50000006F) == -1);
  CHECK(roundAs(Rounding::up, -2.5F) == -2);
  CHECK(roundAs(Rounding::away, -2.5F) == -3);
}

TEST_CASE("Decimal text is short and reads back") {
  CHECK(text({0.001, " ", 99.9, " ", -12, " ", 0.1F, " ", 1e-7, " ", 3e38F, " ", 0.0, " ", 1234.5, " ", 1e15}) ==
        "0.001 99.9 -12 0.1 1e-7 3e38 0 1234.5 1e15");
  CHECK(parseDecimal("-.5e+1") == -5);
  CHECK(parseDecimal("0.000123") == 0.000123);
  for (const char* wrong : {"", ".", "-", "1e", "1.2.3", "0x10", "nan", "1 ", "--1", "+-1"})
    CHECK(std::isnan(parseDecimal(wrong)));

  test::Random random(5);
  for (int i = 0; i < 3000; ++i) {
    const double value = parseDecimal(text({random.between(1, 999999999), "e", random.between(-300, 290)}));
    const std::string printed = formatDecimal(value, false);
    REQUIRE(std::strtod(printed.c_str(), nullptr) == Approx(value).epsilon(1e-14));
    REQUIRE(formatDecimal(parseDecimal(printed), false) == printed);
  }
}
