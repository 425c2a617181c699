#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "inputs/tail/files/cursor_store.h"
#include "inputs/tail/rotation/naming.h"
#include "storage/state.h"
#include "unit/inputs/tail/piecewise.h"

namespace scribed::tail {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;

std::vector<std::string> messages(const LineRules& rules, std::string_view file) {
  LineSplitter splitter(rules);
  return read_piecewise(splitter, file).messages;
}

LineRules joining(const std::string& pattern, bool negate, Multiline::Match match, std::size_t lines = 500) {
  return {.multiline = Multiline{Pattern(pattern), negate, match, lines}};
}

TEST(LineSplitter, GivesTheSameWhereverReadsEnd) {
  EXPECT_TRUE(rc::check([] {
    const auto any = [](int end) { return rc::gen::resize(100, rc::gen::inRange(0, end)); };
    const std::vector pieces{
        "a"sv,    "b"sv,    " "sv,        "\n"sv,   "\n "sv,      "\r\n"sv,         "\0"sv,
        "\n\0"sv, "\0\n"sv, "\n\0\0\0"sv, "\r\0"sv, "\xc3\xa9"sv, "\xef\xbb\xbf"sv, "aaaaaaaaaaaa"sv};
    std::string file;
    for (const int piece : *rc::gen::container<std::vector<int>>(any(static_cast<int>(pieces.size()))))
      file += pieces[piece];
    for (int number = *any(1000); number < 65536; number += 4999) {
      const LineRules rules = rules_numbered(static_cast<std::uint16_t>(number));
      LineSplitter splitter(rules);
      const Reading by_byte = read_piecewise(splitter, file, std::vector<std::size_t>(file.size(), 1));
      RC_ASSERT(by_byte.same_as(read_piecewise(splitter, file)));
      RC_ASSERT(by_byte.max_held <= 2 * rules.max_bytes + 16);
    }
  }));
}

TEST(LineSplitter, JoinsLinesInFilebeatsFourWays) {
  using enum Multiline::Match;
  EXPECT_THAT(messages(joining("^b", false, after), "a\nb\nb\nc\nb\n"), ElementsAre("a\nb\nb", "c\nb"));
  EXPECT_THAT(messages(joining("^b", false, before), "b\nb\na\nb\nc\n"), ElementsAre("b\nb\na", "b\nc"));
  EXPECT_THAT(messages(joining("^b", true, after), "b\na\nc\nb\nd\n"), ElementsAre("b\na\nc", "b\nd"));
  EXPECT_THAT(messages(joining("^b", true, before), "a\nc\nb\nd\nb\n"), ElementsAre("a\nc\nb", "d\nb"));
}

TEST(LineSplitter, JoinsCrlfLinesWithLineFeeds) {
  EXPECT_THAT(messages(joining("^ ", false, Multiline::Match::after), "a\r\n b\r\nc\r\n"),
              ElementsAre("a\n b", "c"));
}

TEST(LineSplitter, FiltersASplitMessageAsAWhole) {
  LineRules rules = joining("^ ", false, Multiline::Match::after, 2);
  rules.selector.include = {Pattern("^E")};
  EXPECT_THAT(messages(rules, "E\n 1\n 2\nI\n 3\n 4\nE\n"), ElementsAre("E\n 1", " 2", "E"));
  EXPECT_THAT(
      messages({.max_bytes = 8, .selector = {.exclude = {Pattern("^D")}}}, "D1234567 rest\n12345678D\n"),
      ElementsAre("12345678", "D"));
}

TEST(LineSplitter, SplitsBetweenCharactersAndOnlyPastTheLimit) {
  EXPECT_THAT(messages({.max_bytes = 8}, "12345678\r\n1234567€\n"), ElementsAre("12345678", "1234567", "€"));
  EXPECT_THAT(messages({.encoding = "utf-16le", .max_bytes = 8}, "a\0b\0c\0\x3d\xd8\x00\xde\n\0"sv),
              ElementsAre("abc", "😀"));
}

TEST(LineSplitter, Decodes) {
  EXPECT_THAT(messages({.encoding = "latin1"}, "caf\xe9\n"), ElementsAre("café"));
  EXPECT_THAT(messages({.encoding = "utf-16be"}, "\xfe\xff\x01\0\n\x05\0\r\0\n\0x"sv),
              ElementsAre("Āਅ", "x"));
  EXPECT_THAT(messages({.encoding = "ascii"}, "a\xffz\n"), ElementsAre("a\xef\xbf\xbdz"));
}

TEST(LineSplitter, EndsLinesOnlyAtTheConfiguredTerminator) {
  using enum LineTerminator;
  EXPECT_THAT(messages({.terminator = line_feed}, "a\r\nb\n"), ElementsAre("a\r", "b"));
  EXPECT_THAT(messages({.terminator = carriage_return_line_feed}, "a\nb\r\nc\r\n"), ElementsAre("a\nb", "c"));
  EXPECT_THAT(messages({.terminator = nul}, "a\n\0\0b\0"sv), ElementsAre("a\n", "b"));
  EXPECT_THAT(messages({.encoding = "latin1", .terminator = next_line}, "a\x85z\x85"), ElementsAre("a", "z"));
  EXPECT_THROW(Encoding("latin1", line_separator), Error);

  LineRules rules = joining("^ ", false, Multiline::Match::after);
  rules.terminator = carriage_return;
  EXPECT_THAT(messages(rules, "a\r b\rc\r"), ElementsAre("a\n b", "c"));
}

TEST(Encoding, RejectsOnlyAContradictingByteOrderMark) {
  const auto names = [](const char* value) {
    return testing::ThrowsMessage<Error>(testing::EndsWith(value));
  };
  EXPECT_THAT([] { Encoding("latin1").check_byte_order_mark(utf8_bom); }, names("encoding=utf-8"));
  EXPECT_THAT([] { Encoding("utf-16le").check_byte_order_mark("\xfe\xff"); }, names("encoding=utf-16be"));
  EXPECT_THAT([] { Encoding("").check_byte_order_mark("\xff\xfe\0\0"sv); }, names("encoding=utf-32le"));
  EXPECT_NO_THROW(Encoding("utf-16le").check_byte_order_mark("\xff\xfez\0"sv));
  EXPECT_NO_THROW(Encoding("").check_byte_order_mark("a\0b\0"sv));
}

TEST(LineSplitter, BoundsABatchOfEmptyLines) {
  LineSplitter splitter({});
  const std::string file(100'000, '\n');
  EXPECT_TRUE(splitter.split(file, Carry::nothing, Flush::nothing, "").is_full);
  EXPECT_EQ(splitter.entries().size(), LineSplitter::max_entry_count);
  EXPECT_EQ(read_piecewise(splitter, file).messages.size(), file.size());
}

struct TableInlet : Inlet {
  std::optional<Receipt> submit(std::span<const Entry>, std::vector<StateChange> changes, Duration) override {
    for (const StateChange& change : changes) apply_change(table, change.key, change.value);
    return std::nullopt;
  }
  StateTable cursors(std::string_view prefix) override { return entries_under(table, prefix); }

  StateTable table;
};

TEST(CursorStore, KeepsItsFormatAndRefusesALaterOne) {
  const TailOptions options{.source = {.scope = "s"}};
  const std::string word(8, '\7');
  TableInlet inlet;
  std::string& stored = inlet.table["tail/s/1.2.3"];
  stored = "\1" + word + word + "\1\2\3\2/h" + '\0' + "\2/p\4" + word + "\5\2\6" + word + word;
  const Cursor cursor = CursorStore(options, inlet).load().cursors.at(0);
  EXPECT_EQ(cursor.id, (Identity{1, 2, 3}));
  EXPECT_THAT((std::array{cursor.home, cursor.name, cursor.path}), ElementsAre("/h", "/h", "/p"));
  EXPECT_EQ(cursor.get_offset(), 5);
  EXPECT_EQ(cursor.carry, Carry::dropped);
  EXPECT_THAT(*CursorStore(options, inlet).make_change(cursor).value, testing::HasSubstr(stored.substr(17)));

  stored[0] = 3;
  EXPECT_THROW(CursorStore(options, inlet).load(), Error);
}

TEST(Glob, TwoStarsStandForAnyNumberOfFolders) {
  const Glob glob("/srv/**/log/*.log");
  for (const char* path : {"/srv/log/a.log", "/srv/x/y/log/a.log", "/srv/log/log/.a.log"})
    EXPECT_TRUE(glob.matches(path)) << path;
  for (const char* path : {"/srv/a.log", "/srv/log/x/a.log", "/srv/log/a.log.1", "/other/log/a.log"})
    EXPECT_FALSE(glob.matches(path)) << path;
  EXPECT_TRUE(glob.leads_through("/srv/x"));
  EXPECT_FALSE(glob.leads_through("/other"));
  EXPECT_TRUE(Glob("/a/./b/../[xy]//**").matches("/a/x/deep/file"));
}

TEST(Glob, BracesExpandAsInTheShell) {
  EXPECT_THAT(expand_braces("{a,b/{c,d}}.{log,}"),
              testing::UnorderedElementsAre("a.log", "a.", "b/c.log", "b/c.", "b/d.log", "b/d."));
  for (const char* literal : {"{a}", "{a,b", "a,b}", "\\{a,b}"})
    EXPECT_THAT(expand_braces(literal), ElementsAre(literal));
  EXPECT_THROW(expand_braces("{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b,c,d}{a,b}"), Error);
}

TEST(Naming, TellsRotatedNamesFromOtherLogs) {
  using enum NameMatch;
  for (const char* name :
       {"app.log.1", "app.log.12.gz", "app.log-20240501.zst", "app.log.2024-05-01_13", "app.log.gz"})
    EXPECT_EQ(match_rotated_name("app.log", name), appended) << name;
  for (const char* name : {"app.1.log", "app-05-01-2024-1.log.gz", "app.2024-05-01.0.log8123.tmp"})
    EXPECT_EQ(match_rotated_name("app.log", name), inserted) << name;
  EXPECT_EQ(match_rotated_name("app.log", "app-2.log"), ambiguous);
  for (const char* name :
       {"app.log", "app.log_8080", "app.log.312345", "app2.log", "app-2.log.1", "app-error.log"})
    EXPECT_EQ(match_rotated_name("app.log", name), none) << name;
}

TEST(Naming, ASchemeVariesOnlyTheNumbersThatRotationAdded) {
  const auto scheme = NamingScheme::from_rotated_path("/srv/1/w-1.log", "/srv/1/2024-05/w-1.log.9.gz");
  EXPECT_TRUE(scheme.matches("/srv/1/2024-06/w-1.log.10"));
  for (const char* path :
       {"/srv/2/2024-05/w-1.log.1", "/srv/1/2024-05/w-2.log.1", "/srv/1/2024-05/w-1.log.8080"})
    EXPECT_FALSE(scheme.matches(path)) << path;
}

}  // namespace
}  // namespace scribed::tail
