#include <gtest/gtest.h>

#include "tuner/expression/value.hpp"

namespace lt {
namespace {

TEST(Value, KeepsTypesApart) {
  EXPECT_NE(Value{1}, Value{1.0});
  EXPECT_NE(Value{1}, Value{true});
  EXPECT_EQ(to_string(Value{List{{1}, {1.0}, {true}, {"1"}, {1e20}, {List{}}}}), R"([1, 1.0, true, "1", 1e+20, []])");
}

TEST(Value, LeavesPlainTextUnquoted) {
  EXPECT_EQ(to_plain_text({"float"}), "float");
  EXPECT_EQ(to_plain_text({-2.0}), "-2.0");
}

TEST(Bindings, KeepTheirOrderWhenAValueIsReplaced) {
  Bindings bindings;
  assign(bindings, "n", {1});
  assign(bindings, "tile", {4});
  assign(bindings, "n", {1024});
  EXPECT_EQ(to_string(bindings), "n=1024 tile=4");
  EXPECT_EQ(find(bindings, "tile"), &bindings[1].value);
  EXPECT_EQ(find(bindings, "m"), nullptr);
}

}  // namespace
}  // namespace lt
