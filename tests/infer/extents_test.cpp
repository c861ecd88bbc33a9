#include "harness/infer/probing/extents.hpp"

#include <gmock/gmock.h>

#include "harness/task/expression.hpp"

namespace warpsmith::infer::extents_test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// As probes would show it: at a base, along each axis, and at two mixed points.
Sightings sightings_of(const std::string& extent) {
  const Axes base{{"a", 64}, {"b", 32}, {"c", 4}};
  std::vector<Axes> points{base, {{"a", 128}, {"b", 96}, {"c", 8}}, {{"a", 192}, {"b", 64}, {"c", 4}}};
  for (std::size_t axis = 0; axis < base.size(); ++axis) {
    for (const int times : {2, 3, 4}) points.emplace_back(base)[axis].value *= times;
  }
  Sightings sightings;
  for (const Axes& axes : points) sightings.push_back({axes, Expression{extent}.value(axes)});
  return sightings;
}

std::vector<std::string> product(const std::string& extent) { return product_shapes(sightings_of(extent)).at(0).dims; }

TEST(Extents, ProductsAreFactored) {
  EXPECT_THAT(product("7"), ElementsAre("7"));
  EXPECT_THAT(product("3 * a * a * c"), ElementsAre("a", "a", "c", "3"));
  EXPECT_THAT(product("(a + 2) * (b + 2)"), ElementsAre("a + 2", "b + 2"));
  EXPECT_THAT(product("(a - c + 1) * (b - c + 1)"), ElementsAre("a - c + 1", "b - c + 1"));
  EXPECT_THAT(product("a * 3 / c"), ElementsAre("(a * 3) / c"));
  EXPECT_THAT(product("b * ((a + 13) / 14)"), ElementsAre("(a + 13) / 14", "b"));
  EXPECT_THAT(product_shapes(sightings_of("a * b + c")), IsEmpty());
}

TEST(Extents, ADivisionIsLeftOpenUntilARaggedSizeDecides) {
  const std::vector<Shape> shapes = plain_shapes(sightings_of("a / 32"));
  ASSERT_EQ(shapes.size(), 2);
  EXPECT_THAT(shapes[0].dims, ElementsAre("(a + 31) / 32"));
  EXPECT_THAT(shapes[1].dims, ElementsAre("a / 32"));
}

TEST(Extents, SumsPitchesAndBorders) {
  EXPECT_THAT(summed_shape(sightings_of("a * b + 2 * c + 1"))->dims, ElementsAre("2 * c + a * b + 1"));
  const std::optional<Shape> pitched = pitched_shape(sightings_of("(c - 1) * a + b"));
  EXPECT_THAT(pitched->dims, ElementsAre("c", "b"));
  EXPECT_EQ(pitched->pitch, "a");
  EXPECT_FALSE(pitched_shape(sightings_of("c * a + b")));
  EXPECT_THAT(covering_shape(sightings_of("(a - 1) * b - 1"))->dims, ElementsAre("a", "b"));
  EXPECT_FALSE(covering_shape(sightings_of("a * b / 8 - 1")));
}

}  // namespace
}  // namespace warpsmith::infer::extents_test
