#include "quantscope/schemes/scheme.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "quantscope/error.hpp"
#include "quantscope/numeric/decimal.hpp"
#include "quantscope/schemes/formats.hpp"

namespace quantscope {
namespace {

using Names = std::span<const std::string_view>;
constexpr std::array<std::string_view, 3> kModes{"sym", "affine", "minmax"};
constexpr std::array<std::string_view, 3> kCodes{"narrow", "wide", "full"};
constexpr std::array<std::string_view, 4> kScales{"f32", "f16", "bf16", "none"};
constexpr std::array<std::string_view, 4> kRoundings{"even", "away", "up", "zero"};
constexpr Index kLargestCount = 0x7FFFFFFF;
constexpr Index kLargestTile = 1 << 20;

std::string_view trim(std::string_view part) {
  const std::size_t first = part.find_first_not_of(" \t\r\n");
  return first == std::string_view::npos ? "" : part.substr(first, part.find_last_not_of(" \t\r\n") - first + 1);
}

/// Takes what comes before the separator off the front of `rest`.
std::string_view takeUntil(std::string_view& rest, char separator) {
  const std::string_view head = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(head.size() + 1, rest.size()));
  return trim(head);
}

bool listed(std::string_view list, std::string_view word) {
  while (!list.empty()) {
    if (takeUntil(list, ' ') == word) return true;
  }
  return false;
}

/// One key=value.
struct Setting {
  std::string_view key;
  std::string_view value;

  [[noreturn]] void refuse(std::string_view expected) const {
    fail(ErrorCode::invalidScheme, {key, " must be ", expected, ", but got \"", value, "\""});
  }

  [[nodiscard]] int choice(Names names) const {
    const auto found = std::ranges::find(names, value);
    if (found != names.end()) return static_cast<int>(found - names.begin());
    std::string expected = "one of ";
    for (const std::string_view name : names) expected += text({name == names[0] ? "" : ", ", name});
    refuse(expected);
  }

  [[nodiscard]] int whole(std::string_view digits, int low, int high) const {
    const double number =
        digits.find_first_not_of("-0123456789") == std::string_view::npos ? parseDecimal(digits) : NAN;
    if (!(number >= low && number <= high)) refuse(text({"a whole number from ", low, " to ", high}));
    return static_cast<int>(number);
  }

  [[nodiscard]] Index count(std::string_view digits) const { return whole(digits, 1, kLargestCount); }

  [[nodiscard]] Patch patch() const {
    const std::size_t cross = value.find('x');
    if (cross == std::string_view::npos) return {1, count(value)};
    return {count(value.substr(0, cross)), count(value.substr(cross + 1))};
  }
};

void apply(const Setting& setting, Scheme& scheme) {
  const auto [key, value] = setting;
  if (key == "axis" || key == "block" || key == "flat") {
    scheme.axis.reset();
    scheme.block.reset();
    scheme.flat.reset();
  }
  if (key == "mode") scheme.mode = static_cast<Mode>(setting.choice(kModes));
  if (key == "codes") scheme.codes = static_cast<Codes>(setting.choice(kCodes));
  if (key == "round") scheme.round = static_cast<Rounding>(setting.choice(kRoundings));
  if (key == "axis") scheme.axis = setting.whole(value, -64, 63);
  if (key == "block") scheme.block = setting.patch();
  if (key == "flat") scheme.flat = setting.count(value);
  if (key == "frac") scheme.frac = setting.whole(value, kFewestFractionBits, kMostFractionBits);
  if (key == "tile") {
    scheme.tile = setting.patch();
    if (value.find('x') == std::string_view::npos || scheme.tile->rows * scheme.tile->columns > kLargestTile) {
      setting.refuse(text({"RxC, such as 8x128, of at most ", kLargestTile, " values"}));
    }
  }
  if (key == "scale") {
    const int type = setting.choice(Names(kScales).first(scheme.format->family == "minifloat" ? 4 : 3));
    scheme.scale = type == 3 ? std::nullopt : std::optional(static_cast<FloatType>(type));
  }
  if (key == "tol") {
    scheme.tolerance = parseDecimal(value);
    if (!(std::isfinite(scheme.tolerance) && scheme.tolerance > 0)) setting.refuse("a finite number above 0");
  }
  if (key == "fit") {
    const std::optional<Fit> fit = parseFit(value);
    if (!fit) setting.refuse("peak, mse, kl, or a percentile above 0 and up to 100 such as p99.9");
    scheme.fit = *fit;
  }
}

/// Applies a list of settings, and returns their keys. A format's own defaults may use keys that it does not take.
std::string applyAll(std::string_view settings, Scheme& scheme, bool fromUser) {
  const Format& format = *scheme.format;
  std::string given;
  for (bool more = fromUser || !settings.empty(); more;) {
    more = settings.find(',') != std::string_view::npos;
    const std::string_view whole = takeUntil(settings, ',');
    std::string_view value = whole;
    const std::string_view key = takeUntil(value, '=');
    if (key.empty() || whole.find('=') == std::string_view::npos) {
      fail(ErrorCode::invalidScheme, {"Expected key=value after ", format.name, ", but got \"", whole, "\""});
    }
    if (fromUser && !listed(format.keys, key)) {
      fail(ErrorCode::invalidScheme,
           {format.name, " has no key \"", key, "\"; it takes ", format.keys.empty() ? "no keys" : format.keys});
    }
    if (listed(given, key)) fail(ErrorCode::invalidScheme, {"The key ", key, " is given twice"});
    given += text({key, " "});
    apply({key, trim(value)}, scheme);
  }
  return given;
}

Scheme defaultsOf(const Format& format) {
  Scheme scheme;
  scheme.format = &format;
  applyAll(format.defaults, scheme, false);
  return scheme;
}

void checkCombination(const Scheme& scheme, std::string_view given) {
  const Format& format = *scheme.format;
  const auto refuseIf = [&](bool wrong, const char* why) {
    if (wrong) fail(ErrorCode::invalidScheme, {format.name, why});
  };
  const int groupings = static_cast<int>(listed(given, "axis")) + static_cast<int>(listed(given, "block")) +
                        static_cast<int>(listed(given, "flat"));
  const Fit::Method fit = scheme.fit.method;
  refuseIf(groupings > 1, " takes only one of axis, block and flat");
  refuseIf(format.family == "integer" && !format.isSigned && scheme.mode == Mode::sym,
           " cannot be mode=sym: it has no negative codes");
  refuseIf(listed(given, "codes") && scheme.mode != Mode::sym, " takes codes only with mode=sym");
  refuseIf(!scheme.scale && (groupings > 0 || fit != Fit::Method::peak),
           " with scale=none takes no axis, block, flat or fit");
  refuseIf(fit > Fit::Method::mse && format.family == "gguf", " takes only fit=peak or fit=mse");
  refuseIf(fit == Fit::Method::kl && format.family != "integer",
           " cannot take fit=kl, which assumes evenly spaced levels");
  if (format.family == "adaptive") {
    refuseIf(!listed(given, "tol"), " needs tol, the largest error to allow, as in adaptive:tol=0.001");
    refuseIf(scheme.block->rows != 1, " takes block=N, not block=RxC");
  }
}

}  // namespace

std::optional<Fit> parseFit(std::string_view name) {
  if (name == "peak") return Fit{};
  if (name == "mse") return Fit{Fit::Method::mse};
  if (name == "kl") return Fit{Fit::Method::kl};
  const double percentile = name.starts_with('p') ? parseDecimal(name.substr(1)) : NAN;
  if (percentile > 0 && percentile <= 100) return Fit{Fit::Method::percentile, percentile};
  return std::nullopt;
}

Scheme parseScheme(std::string_view notation) {
  std::string lower(notation);
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  std::string_view rest = lower;
  const std::string_view name = takeUntil(rest, ':');
  const Format* format = findFormat(name);
  if (format == nullptr) {
    fail(ErrorCode::invalidScheme,
         {"Unknown format \"", name,
          "\". Formats are named like int8, uint4, fp8_e4m3, nf4 and q4_k; integers have 2 to 16 bits"});
  }
  Scheme scheme = defaultsOf(*format);
  checkCombination(scheme, lower.find(':') == std::string::npos ? "" : applyAll(rest, scheme, true));
  return scheme;
}

std::string toString(const Scheme& scheme) {
  const Scheme usual = defaultsOf(*scheme.format);
  std::string out(scheme.format->name);
  const auto add = [&](std::initializer_list<Word> setting) {
    out += out.size() == scheme.format->name.size() ? ':' : ',';
    out += text(setting);
  };
  if (scheme.mode != usual.mode) add({"mode=", kModes[static_cast<int>(scheme.mode)]});
  if (scheme.codes != usual.codes) add({"codes=", kCodes[static_cast<int>(scheme.codes)]});
  if (scheme.tolerance > 0) add({"tol=", scheme.tolerance});
  if (scheme.frac) add({"frac=", *scheme.frac});
  if (scheme.axis) add({"axis=", *scheme.axis});
  if (scheme.block && scheme.block != usual.block) {
    add({"block=", scheme.block->rows == 1 ? "" : text({scheme.block->rows, "x"}), scheme.block->columns});
  }
  if (scheme.flat && scheme.flat != usual.flat) add({"flat=", *scheme.flat});
  if (scheme.tile) add({"tile=", scheme.tile->rows, "x", scheme.tile->columns});
  if (scheme.scale != usual.scale) add({"scale=", scheme.scale ? nameOf(*scheme.scale) : "none"});
  if (scheme.round != usual.round) add({"round=", kRoundings[static_cast<int>(scheme.round)]});
  if (scheme.fit.method == Fit::Method::mse) add({"fit=mse"});
  if (scheme.fit.method == Fit::Method::kl) add({"fit=kl"});
  if (scheme.fit.method == Fit::Method::percentile) add({"fit=p", scheme.fit.percentile});
  return out;
}

}  // namespace quantscope
