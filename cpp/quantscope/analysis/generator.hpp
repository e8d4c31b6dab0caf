#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Made-up tensors for the lessons and the page. A link names one by its seed, so these numbers must never change.
namespace quantscope {

/// Each has mean 0 and standard deviation 1, but for `relu`: normal values with the negative ones set to zero.
/// `student` has 4 degrees of freedom.
enum class Distribution : std::uint8_t { normal, uniform, laplace, student, relu };

std::vector<float> drawValues(Distribution distribution, std::size_t count, std::uint32_t seed);

/// The outlier lesson's 60 values. An `outlier` above 0 replaces the first two by 0.5 and 0.4 times itself.
std::vector<float> lessonValues(double outlier);

struct Outliers {
  enum class Kind : std::uint8_t { values, rows, columns };
  Kind kind = Kind::values;
  std::size_t count = 0;
  float size = 1;  ///< Single values become ± this; rows and columns are multiplied by it.
  std::uint32_t seed = 1;
};

/// Plants outliers at distinct places of a matrix, and then adds `shift` to every value.
void disturb(std::span<float> values, std::size_t columns, const Outliers& outliers, float shift);

}  // namespace quantscope
