#include <gtest/gtest.h>

#include "drivers/system/hash.hpp"

namespace lt {
namespace {

TEST(Hash, KeepsTheValueThatResultsStore) {
  EXPECT_EQ(Hash().add("launch").add("tune").hex(), "bafad24c4e4a35f6977a4a1ebe3176ab");
}

TEST(Hash, DependsOnWhereThePartsEndAndOnTheirOrder) {
  EXPECT_NE(Hash().add("ab").add("c").hex(), Hash().add("a").add("bc").hex());
  EXPECT_NE(Hash().add("a").add("b").hex(), Hash().add("b").add("a").hex());
  EXPECT_NE(Hash().add("a").add("").hex(), Hash().add("a").hex());
}

}  // namespace
}  // namespace lt
