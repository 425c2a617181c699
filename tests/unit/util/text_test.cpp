#include "util/text.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <map>

namespace scribed {
namespace {

TEST(Text, TrimsAndLowersAsciiOnly) {
  EXPECT_EQ(trim(" \t\r\n\v\fa b\xa0 \n"), "a b\xa0");
  EXPECT_EQ(trim(" \t"), "");
  EXPECT_EQ(trim({}), "");
  EXPECT_EQ(lower_case("Web-Ж\xc4"), "web-Ж\xc4");
}

TEST(Text, DoesNotReplaceWithinAReplacement) {
  EXPECT_EQ(replace_all("a|b||", "|", "\\|"), "a\\|b\\|\\|");
  EXPECT_EQ(replace_all("aaa", "aa", ""), "a");
}

TEST(FileNameFor, KeepsTheNamesThatScribeCouldWrite) {
  for (const std::string name : {"web", "web.access-log", "100%", "a b", "журнал", "...", "%2F"}) {
    EXPECT_EQ(file_name_for(name), name);
  }
}

TEST(FileNameFor, IsOneToOneOnAllShortNamesOfTrickyBytes) {
  std::vector<std::string> categories{""};
  for (std::size_t i = 0; categories[i].size() < 5; ++i) {
    for (const char byte : {'%', '/', '.', '2', 'F', '\0'}) categories.push_back(categories[i] + byte);
  }
  for (const std::string& category : categories) ASSERT_EQ(category_for(file_name_for(category)), category);
}

TEST(FileNameFor, KeepsLongNamesApart) {
  std::map<std::string, std::string> categories;
  for (std::size_t size = 60; size < 300; ++size) {
    for (const char byte : {'x', '/'}) {
      const std::string category(size, byte);
      // A category may be spelt like the shortened name of another.
      for (const std::string& one : {category, file_name_for(category)}) {
        EXPECT_EQ(categories.emplace(file_name_for(one), one).first->second, one);
      }
    }
  }
  EXPECT_EQ(category_for(file_name_for(std::string(300, 'x'))), std::nullopt);
}

RC_GTEST_PROP(FileNameFor, IsAlwaysOneShortPathComponent, ()) {
  const std::string name = file_name_for(*rc::gen::scale(5, rc::gen::arbitrary<std::string>()));
  RC_ASSERT(!name.empty() && name != "." && name != ".." && name.size() <= 220);
  RC_ASSERT(name.find_first_of(std::string("/\n\0", 3)) == std::string::npos);
}

TEST(CategoryFor, TurnsDownNamesThatWereNotMadeForACategory) {
  for (const char* name : {"%%web", "%%%", "%%%2", "%%%zz", "%%%2f", ".."}) {
    EXPECT_EQ(category_for(name), std::nullopt) << name;
  }
}

TEST(Printable, EscapesWhatCouldSteerATerminalAndKeepsOtherText) {
  EXPECT_EQ(printable("a\n\x1b[2J"), "a\\x0a\\x1b[2J");
  EXPECT_EQ(printable("\xc2\x9b \xff \xe2\x82"), "\\xc2\\x9b \\xff \\xe2\\x82");
  EXPECT_EQ(printable("größe 日本"), "größe 日本");
}

}  // namespace
}  // namespace scribed
