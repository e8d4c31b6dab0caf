#include "quantscope/shape.hpp"

#include "support.hpp"

using namespace quantscope;

TEST_CASE("A shape is a stack of matrices") {
  const Shape shape{2, 3, 4, 5};
  CHECK(shape.size() == 120);
  CHECK(shape.matrices() == 6);
  CHECK(shape.rows() == 4);
  CHECK(shape.columns() == 5);
  CHECK(shape.toString() == "[2, 3, 4, 5]");
  CHECK(Shape(std::vector<Index>{}).size() == 1);
}

TEST_CASE("A shape whose product would wrap is refused") {
  CHECK_THROWS_WITH((Shape{Index{1} << 32, Index{1} << 32}), Catch::Contains("too large"));
  CHECK_THROWS_WITH((Shape{0, Index{1} << 32, Index{1} << 32}), Catch::Contains("too large"));
}
