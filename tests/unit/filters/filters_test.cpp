#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "filters/filter_pass.h"

namespace scribed {
namespace {

std::string redact_with(const FilterRules& rules, std::string_view text) {
  FilterPass pass({&rules, 1});
  Entry entry{"app", text};
  pass.apply(entry);
  return std::string(entry.text);
}

std::string redact_pattern(const std::string& pattern, std::string_view text) {
  return redact_with({.redactions = {Pattern(pattern)}}, text);
}

std::string redact_cards(std::string_view text) { return redact_with({.redacts_card_numbers = true}, text); }

rc::Gen<std::string> concatenate_tokens(std::vector<std::string> tokens, int max_count) {
  return rc::gen::map(rc::gen::resize(max_count, rc::gen::container<std::vector<std::string>>(rc::gen::resize(
                                                     100, rc::gen::elementOf(std::move(tokens))))),
                      [](const std::vector<std::string>& parts) {
                        return std::ranges::fold_left(parts, std::string(), std::plus());
                      });
}

TEST(PatternTest, LiteralPrefixNeverChangesTheResult) {
  EXPECT_TRUE(rc::check([] {
    for (int round = 0; round < 20; ++round) {
      const std::string pattern = *concatenate_tokens({"a", "b", "ab", "é", "-", ".", "a*", "(ab)+", "b?",
                                                       "|", "^", "$", "\\b", "\\B", "(?i)", "(?m)", "[ab]"},
                                                      5);
      const std::string text = *concatenate_tokens({"a", "b", "A", "é", "-", "\n", "xxxxxxxx"}, 20);
      RC_ASSERT(Pattern(pattern).occurs_in(text) == RE2::PartialMatch(text, RE2(pattern)));
    }
  }));
}

TEST(PatternTest, LiteralIsFoundAtEveryOffset) {
  for (std::size_t before = 0; before < 40; ++before) {
    for (std::size_t after = 0; after < 40; ++after) {
      const std::string prefix(before, 'k');
      const std::string suffix(after, ' ');
      ASSERT_EQ(redact_pattern(R"(key=(\d))", fmt::format("{}key=1key=2{}", prefix, suffix)),
                fmt::format("{}key=[REDACTED]key=[REDACTED]{}", prefix, suffix));
    }
  }
}

TEST(RedactionTest, ReplacesTheFirstGroupOrTheWholeMatch) {
  EXPECT_EQ(redact_pattern(R"(pw=(\S+))", "pw=a b pw=c\n"), "pw=[REDACTED] b pw=[REDACTED]\n");
  EXPECT_EQ(redact_pattern(R"(\d+)", "a 12 b"), "a [REDACTED] b");
  EXPECT_EQ(redact_pattern(R"(a=(\d)|b=\d)", "a=1 b=2"), "a=[REDACTED] [REDACTED]");
  EXPECT_EQ(redact_pattern("x*", "éxé"), "é[REDACTED]é");
  EXPECT_EQ(redact_pattern("^a", "aaa"), "[REDACTED]aa");
  EXPECT_EQ(redact_pattern(R"(\d+$)", "1 2\r\n"), "1 [REDACTED]\r\n");
}

TEST(RedactionTest, CoversInvalidUtf8) {
  EXPECT_EQ(redact_pattern(R"(pw=(\S+))", "\xfe pw=\xffs\xc3z é"), "\xfe pw=[REDACTED] é");
  EXPECT_EQ(redact_pattern("[éè]+", "\xff éè"), "\xff [REDACTED]");
}

TEST(RedactionTest, OverlappingPatternsBothApply) {
  EXPECT_EQ(
      redact_with({.redactions = {Pattern(R"(auth=(\S+))"), Pattern(R"(Bearer (\S+))")}}, "auth=Bearer abc"),
      "auth=[REDACTED] [REDACTED]");
}

TEST(RedactionTest, CardNumbersPassTheLuhnCheck) {
  for (const std::string card :
       {"4111111111111111", "4111 1111 1111 1111", "3782-822463-10005", "4222222222222"})
    EXPECT_EQ(redact_cards("card=" + card + "."), "card=[REDACTED].");
  EXPECT_EQ(redact_cards("4111 1111 1111 1111 123"), "[REDACTED] 123");
  EXPECT_EQ(redact_cards("order 1001 5555 5555 5555 4444"), "order 1001 [REDACTED]");
  for (const std::string other : {"4111111111111112", "41111111111111110000", "0.4111111111111111",
                                  "ab4111111111111111cd", "1799568563014", "0000000000000000"}) {
    EXPECT_EQ(redact_cards(other), other);
  }
}

TEST(RedactionTest, AttributesAreRedactedWithinTheirSizeLimit) {
  const FilterRules rules{.redactions = {Pattern("x")}};
  std::string long_value;
  while (long_value.size() < max_attribute_size / 2) long_value += "x ";
  for (const auto& [value, expected] :
       {std::pair<std::string, std::string>{"a x", "a [REDACTED]"}, {long_value, "[REDACTED]"}}) {
    Arena arena;
    const std::array attributes{Attribute{"key", value}, Attribute{"other", "same"}};
    Entry entry{"app", "", 1, Metadata::create(arena, {"host", "source", attributes, true, 3})};
    FilterPass pass({&rules, 1});
    EXPECT_EQ(pass.apply(entry), FilterOutcome::redacted);
    EXPECT_EQ(entry.metadata.find_attribute("key"), expected);
    EXPECT_EQ(entry.metadata.find_attribute("other"), "same");
    EXPECT_EQ(entry.metadata.get_hop_count(), 3);
    EXPECT_TRUE(entry.metadata.is_record());
  }
}

TEST(FilterPassTest, FiltersRunInOrderOnTheirCategories) {
  const std::array filters{
      FilterRules{.categories = {"app*"}, .redactions = {Pattern("secret")}},
      FilterRules{.selector = {.include = {Pattern("^E"), Pattern("^W")}, .exclude = {Pattern("secret")}}}};
  FilterPass pass(filters);
  const auto apply_to = [&](std::string_view category, std::string_view text) {
    Entry entry{category, text};
    return pass.apply(entry);
  };
  EXPECT_EQ(apply_to("app1", "E secret"), FilterOutcome::redacted);
  EXPECT_EQ(apply_to("web", "E secret"), FilterOutcome::dropped);
  EXPECT_EQ(apply_to("app1", "I secret"), FilterOutcome::dropped);
  EXPECT_EQ(apply_to("web", "W"), FilterOutcome::unchanged);
  EXPECT_EQ(pass.get_counts().at("app1").dropped, 1U);
  EXPECT_EQ(pass.get_counts().at("app1").redacted, 1U);
}

}  // namespace
}  // namespace scribed
