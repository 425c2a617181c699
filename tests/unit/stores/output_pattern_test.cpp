#include "api/output_pattern.h"

#include <gtest/gtest.h>

namespace scribed {
namespace {

/// `*` and `D` stand for the wildcards. Also checks that the order of the arguments does not matter.
bool patterns_overlap(const std::string& first, const std::string& second) {
  const auto encode = [](const std::string& text) {
    return replace_all(replace_all(text, "*", any_value), "D", any_date);
  };
  const bool result = can_overlap(encode(first), encode(second));
  EXPECT_EQ(can_overlap(encode(second), encode(first)), result) << first << " and " << second;
  return result;
}

TEST(OutputPatternTest, ValueMatchesPartOfOneComponent) {
  EXPECT_TRUE(patterns_overlap("/logs/*/web", "/logs/host1/web"));
  EXPECT_TRUE(patterns_overlap("*-*", "a-b-c"));
  EXPECT_FALSE(patterns_overlap("/logs/*/web", "/logs/a/b/web"));
  EXPECT_FALSE(patterns_overlap("a*", "a"));
  EXPECT_FALSE(patterns_overlap("web", "web2"));
}

TEST(OutputPatternTest, DateMatchesOnlyDigits) {
  EXPECT_TRUE(patterns_overlap("/D/web", "/2027-01-10/web"));
  EXPECT_TRUE(patterns_overlap("/D/web", "/*/web"));
  EXPECT_FALSE(patterns_overlap("/D/web", "/aaaa-bb-cc/web"));
}

TEST(OutputPatternTest, BothSidesMayHaveWildcards) {
  EXPECT_TRUE(patterns_overlap("app-*", "*-prod"));
  EXPECT_TRUE(patterns_overlap("/*/web", "/archive/*"));
  EXPECT_FALSE(patterns_overlap("app-*", "web-*"));
  EXPECT_FALSE(patterns_overlap("*/*", "*"));
}

}  // namespace
}  // namespace scribed
