// What inputs of format versions 1 and 2 stored after reading "one\ntwo\n". A cursor names an inode, which
// files in tests/data cannot keep, so it is here instead.

#include <gmock/gmock.h>

#include <boost/algorithm/hex.hpp>
#include <fstream>

#include "inputs/tail/files/cursor_store.h"
#include "storage/state.h"

namespace scribed::tail {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr const char* config = "<input>\ntype=tail\npaths=/tmp/logs/app.log\ncategory=web\n</input>";
constexpr const char* scan_key = "tail/4fa13e6a9c8a2ecf/";
constexpr const char* cursor_key = "tail/4fa13e6a9c8a2ecf/a74672.18f7adf2948e411c.fe00";
constexpr const char* cursor_in_hex =
    "010c6c79a1eb612fff1f2dfebcd08afd22f28c9d059c82b9a4a9beebfb1880fc03112f746d702f6c6f67732f6170702e6c6f67"
    "00000007a878a6f2adf718080003a0e11f32a7ab1f911dc024ca2984626e";
constexpr const char* version2_key = "tail/4fa13e6a9c8a2ecf/98806c.18f9502a8dc8e425.fe00";
constexpr const char* version2_hex =
    "020c6c79a1eb612fff1f2dfebcd08afd22ec80e204a5c8a3eea885d4fc1880fc03112f746d702f6c6f67732f6170702e6c6f"
    "67000001961f67972a50f918080003a0e11f32a7ab1f911dc024ca2984626e000803a0e11f32a7ab1f911dc024ca2984626e"
    "0825e4c88d2a50f918003eaf71972a50f91800";

class KeptCursor : public testing::Test, Inlet {
 protected:
  CursorStore::LoadResult load() {
    Diagnostics diagnostics("");
    const Block block = parse_config(config, diagnostics);
    Options keys(block.blocks.front(), {&block}, "tail", diagnostics);
    const TailOptions options = read_tail_options(keys);
    return CursorStore(options, *this).load();
  }

  static bool fits(const Fingerprint& position, std::string_view content) {
    const std::string path = fmt::format("{}scribed-kept-cursor-{}", testing::TempDir(), getpid());
    std::ofstream(path) << content;
    ContentReader content_reader = ContentReader::open(path, get_path_status(path).value().id, {}).value();
    std::remove(path.c_str());
    return position.matches(content_reader);
  }

  StateTable state{{scan_key, ""}, {cursor_key, boost::algorithm::unhex(std::string(cursor_in_hex))}};

 private:
  std::optional<Receipt> submit(std::span<const Entry>, std::vector<StateChange>, Duration) override {
    ADD_FAILURE() << "the cursors were changed";
    return std::nullopt;
  }
  StateTable cursors(std::string_view prefix) override { return entries_under(state, prefix); }
};

TEST_F(KeptCursor, OpensWhole) {
  const CursorStore::LoadResult loaded = load();
  EXPECT_FALSE(loaded.is_first_start);
  ASSERT_EQ(loaded.cursors.size(), 1);
  const Cursor& cursor = loaded.cursors.front();
  EXPECT_EQ(cursor.id, (Identity{0xa74672, 0x18f7adf2948e411c, 0xfe00}));
  EXPECT_EQ(cursor.path, "/tmp/logs/app.log");
  EXPECT_EQ(cursor.get_offset(), 8);
  EXPECT_TRUE(fits(cursor.position, "one\ntwo\nthree\n"));
  EXPECT_FALSE(fits(cursor.position, "one\nsix\nthree\n"));
}

TEST_F(KeptCursor, OfVersion2OpensWhole) {
  state = {{version2_key, boost::algorithm::unhex(std::string(version2_hex))}};
  const Cursor cursor = load().cursors.at(0);
  EXPECT_EQ(cursor.id, (Identity{0x98806c, 0x18f9502a8dc8e425, 0xfe00}));
  EXPECT_EQ(cursor.get_offset(), 8);
  EXPECT_EQ(cursor.known_size, 8);
  EXPECT_EQ(cursor.role, Role::matched);
  EXPECT_EQ(cursor.verified.time_since_epoch().count(), 0x18f9502a9771af3e);
  EXPECT_TRUE(fits(cursor.position, "one\ntwo\nthree\n"));
}

TEST_F(KeptCursor, OfAnUnknownVersionIsRefusedAndLeftUntouched) {
  state[cursor_key].front() = 99;
  EXPECT_THAT([&] { load(); }, ThrowsMessage<Error>(HasSubstr("format 99")));
}

}  // namespace
}  // namespace scribed::tail
