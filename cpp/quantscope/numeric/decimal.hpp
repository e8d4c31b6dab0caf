#pragma once

#include <string>
#include <string_view>

// Decimal text for scheme strings and messages. strtod and printf would add a tenth to the download, and follow the
// locale. These are exact to 15 digits within 10^±22, and within a few units in the last place beyond.
namespace quantscope {

/// NaN unless the whole text is a decimal number.
double parseDecimal(std::string_view text);

/// A finite number in the fewest digits, up to 15, that read back as the same double, or float if `single`.
std::string formatDecimal(double number, bool single);

}  // namespace quantscope
