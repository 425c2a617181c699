#include <gmock/gmock.h>

#include "config/options.h"
#include "config/values.h"
#include "util/text.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

TEST(Values, NumbersAreDecimalOrHex) {
  EXPECT_EQ(parse_number("08"), 8);
  EXPECT_EQ(parse_number("0x1F"), 31);
  EXPECT_EQ(parse_number("+5"), 5);
  EXPECT_EQ(parse_number("-5"), -5);
  for (const char* text : {"", "0x", "1.5", "1 000", "12abc", "+-5", "0x-5", "9223372036854775808"}) {
    EXPECT_EQ(parse_number(text), std::nullopt) << text;
  }
}

TEST(Values, SizesHaveUnits) {
  EXPECT_EQ(parse_size("5000000"), 5'000'000);
  EXPECT_EQ(parse_size("10MB"), 10'000'000);
  EXPECT_EQ(parse_size("1.5 g"), 1'500'000'000);
  EXPECT_EQ(parse_size("64KiB"), 65536);
  for (const char* text : {"", "MB", "-1", "1.000", "1,000", "10 XB", "nan", "inf", "1e3", "9999999TB"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(Values, TimesHaveUnitsOrCountTheKeysOwn) {
  EXPECT_EQ(parse_duration("30", 1s), 30s);
  EXPECT_EQ(parse_duration("30", 1ms), 30ms);
  EXPECT_EQ(parse_duration("0.5", 1s), 500ms);
  EXPECT_EQ(parse_duration("5 Min", 1ms), 5min);
  EXPECT_EQ(parse_duration("2w", 1s), 14 * 24h);
  for (const char* text : {"", "s", "-1", "1y", "1h30m", "99999999999w"}) {
    EXPECT_EQ(parse_duration(text, 1s), std::nullopt) << text;
  }
}

TEST(Values, FlagsHaveManySpellings) {
  for (const char* text : {"yes", "Yes", "TRUE", "on", "1"}) EXPECT_EQ(parse_flag(text), true) << text;
  for (const char* text : {"no", "False", "OFF", "0"}) EXPECT_EQ(parse_flag(text), false) << text;
  EXPECT_EQ(parse_flag("maybe"), std::nullopt);
}

TEST(Values, QuotesProtectSpacesAndHashes) {
  EXPECT_THAT(parse_words("a\t\"b #c\" 'd' # e"), Optional(ElementsAre("a", "b #c", "d")));
  EXPECT_EQ(parse_words("a 'b"), std::nullopt);
  EXPECT_EQ(parse_quoted(R"("pa"ss#word" # comment)"), R"(pa"ss#word)");
  EXPECT_EQ(parse_quoted("\"open"), std::nullopt);
}

class Syntax : public testing::Test {
 protected:
  /// The tree, with line numbers, on one line.
  std::string outline(std::string_view text) { return outline(parse_config(text, diagnostics)); }
  std::string outline(const Block& block) {
    std::string text;
    for (const auto& [key, setting] : block.settings) {
      text += key + "=" + setting.value + "@" + std::to_string(setting.line) + " ";
    }
    for (const Block& child : block.blocks) text += child.name + "{" + outline(child) + "}";
    return text;
  }

  std::vector<std::string> problems() const {
    std::vector<std::string> lines;
    for (const auto& problem : diagnostics.problems()) lines.push_back(diagnostics.format(problem));
    return lines;
  }

  Diagnostics diagnostics{"f"};
};

TEST_F(Syntax, AFileReadsTheSameHoweverItWasSaved) {
  const std::string clean = "port=1\n<store>\ntype=file\n</store>\n";
  for (const std::string& text :
       {clean, "\xef\xbb\xbf" + clean, replace_all(clean, "\n", "\r\n"), replace_all(clean, "\n", "\r"),
        replace_all(clean, "\n", " # a=b <c>\n\t"), replace_all(clean, "=", " = "),
        replace_all(clean, "store", " Store "), std::string(trim(clean))}) {
    EXPECT_EQ(outline(text), "port=1@1 store0{type=file@3 }") << text;
  }
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Syntax, TheLastDuplicateWinsAndStoresAreNumberedInEachBlock) {
  EXPECT_EQ(outline("a=1\nA=2=3\n<store>\n<store>\n</store>\n</store>\n<store>\n</store>"),
            "a=2=3@2 store0{store0{}}store1{}");
}

TEST_F(Syntax, WhatScribeForgaveOnlyWarns) {
  EXPECT_EQ(outline("</x>\n<a>\n</b>\nwords\n<c>\nk=v"), "a{}c{k=v@6 }");
  EXPECT_THAT(
      problems(),
      ElementsAre("f:1: warning: </x> closes nothing", "f:3: warning: </b> closes <a> of line 2",
                  HasSubstr("f:4: warning: this line is ignored"), "f:5: warning: <c> is never closed"));
}

TEST_F(Syntax, Utf16IsNamed) {
  outline(std::string_view("\xff\xfep\0o\0", 6));
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("save it as UTF-8")));
}

TEST_F(Syntax, AKeyIsInheritedFromTheNearestBlock) {
  const Block root =
      parse_config("file::a=1\nfile::b=1\nfile::category=x\n<o>\nfile::b=2\n<i>\nc=3", diagnostics);
  const Block& outer = root.blocks.at(0);
  Options options(outer.blocks.at(0), {&root, &outer}, "file", diagnostics);
  EXPECT_EQ(options.number("a", 0, 0, 9, ""), 1);
  EXPECT_EQ(options.number("b", 0, 0, 9, ""), 2);
  EXPECT_EQ(options.number("c", 0, 0, 9, ""), 3);
  EXPECT_FALSE(options.has("category"));
}

TEST_F(Syntax, BadValuesAndMisspeltKeysNameTheirLine) {
  const Block root = parse_config("port=70000\nmax_sise=1", diagnostics);
  Options options(root, {}, "", diagnostics);
  EXPECT_EQ(options.port("port", 1463, ""), 1463);
  options.size("max_size", "0", "");
  options.report_unknown_keys({});
  EXPECT_THAT(problems(), ElementsAre("f:1: error: port=70000 is not a whole number from 1 to 65535",
                                      "f:2: error: unknown key 'max_sise'; did you mean 'max_size'?"));
}

}  // namespace
}  // namespace scribed
