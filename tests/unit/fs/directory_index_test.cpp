#include "fs/directory_index.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <filesystem>
#include <fstream>

#include "fs/posix_file_system.h"

namespace scribed {
namespace {

using testing::IsEmpty;
using testing::UnorderedElementsAre;

class SharedDirectory : public testing::Test {
 protected:
  SharedDirectory() {
    if (!::mkdtemp(root.data())) throw_system_error("create", root);
    directory = root + "/shared";
    populate_directory();
    // The first scan adds the watch, and the second builds the index.
    find_names("web");
    find_names("web");
  }
  ~SharedDirectory() override { std::filesystem::remove_all(root); }

  void populate_directory() {
    disk.create_directories(directory);
    for (int index = 0; index < 300; ++index) create_file(fmt::format("other{}", index));
  }
  std::string get_path(std::string_view name) const { return join_path(directory, name); }
  void create_file(std::string_view name) const { const std::ofstream file(get_path(name)); }
  std::vector<std::string> find_names(std::string_view prefix) {
    return disk.list_with_prefix(directory, prefix);
  }

  std::string root = testing::TempDir() + "directory_index.XXXXXX";
  std::string directory;
  std::vector<std::function<void()>> expiry_tasks;
  DirectoryIndex directory_index{
      [this](Duration, std::function<void()> task) { expiry_tasks.push_back(std::move(task)); }};
  PosixFileSystem disk{&directory_index};
};

TEST_F(SharedDirectory, SeesAddedRenamedAndRemovedNames) {
  create_file("web_1");
  disk.link("missing", get_path("web_current"));
  EXPECT_THAT(find_names("web"), UnorderedElementsAre("web_1", "web_current"));
  disk.rename(get_path("other0"), get_path("web_2"));
  disk.rename(get_path("web_1"), get_path("archived"));
  disk.remove(get_path("web_current"));
  EXPECT_THAT(find_names("web"), UnorderedElementsAre("web_2"));
  EXPECT_THAT(find_names("other0"), IsEmpty());
  EXPECT_THAT(find_names("other299"), UnorderedElementsAre("other299"));
}

TEST_F(SharedDirectory, KeepsBothNamesOfAnExchange) {
  create_file("web_1");
  create_file("web_2");
  ASSERT_EQ(
      ::renameat2(AT_FDCWD, get_path("web_1").c_str(), AT_FDCWD, get_path("web_2").c_str(), RENAME_EXCHANGE),
      0);
  EXPECT_THAT(find_names("web"), UnorderedElementsAre("web_1", "web_2"));
}

TEST_F(SharedDirectory, FollowsAReplacedDirectory) {
  disk.rename(directory, root + "/previous");
  EXPECT_THAT(find_names("other"), IsEmpty());
  populate_directory();
  create_file("web_1");
  for (int lookup = 0; lookup < 3; ++lookup) EXPECT_THAT(find_names("web"), UnorderedElementsAre("web_1"));

  std::filesystem::remove_all(directory);
  disk.create_directories(directory);
  create_file("web_2");
  EXPECT_THAT(find_names("web"), UnorderedElementsAre("web_2"));
}

TEST_F(SharedDirectory, SeesANameAddedAfterTheEventQueueOverflowed) {
  int max_event_count = 0;
  std::ifstream("/proc/sys/fs/inotify/max_queued_events") >> max_event_count;
  if (max_event_count > 100'000) GTEST_SKIP() << "max_queued_events is " << max_event_count;
  for (int event_count = 0; event_count <= max_event_count; event_count += 2) {
    disk.rename(get_path("other0"), get_path("moved"));
    disk.rename(get_path("moved"), get_path("other0"));
  }
  create_file("web_1");
  EXPECT_THAT(find_names("web"), UnorderedElementsAre("web_1"));
}

TEST_F(SharedDirectory, BuildsTheIndexAgainAfterItExpired) {
  ASSERT_EQ(expiry_tasks.size(), 1U);
  expiry_tasks.front()();
  create_file("web_1");
  for (int lookup = 0; lookup < 3; ++lookup) EXPECT_THAT(find_names("web"), UnorderedElementsAre("web_1"));
  EXPECT_EQ(expiry_tasks.size(), 2U);
}

}  // namespace
}  // namespace scribed
