#include "storage/spool.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/test_environment.h"

namespace scribed {
namespace {

using testing::ElementsAre;

class SpoolTest : public testing::Test, protected TestEnvironment {
 protected:
  SpoolTest() {
    disk.permit = [this](MemoryFileSystem::Operation operation, const std::string&) {
      return operation != MemoryFileSystem::Operation::sync || !std::exchange(fails_next_sync, false);
    };
  }

  void append(std::string_view text) {
    const Message message{"web", text, ++last_number};
    spool->append({1, {&message, 1}});
  }

  std::vector<std::string> read_after_power_loss() {
    spool.reset();
    disk.lose_power();
    spool.emplace(env, options);
    std::vector<std::string> texts;
    Spool::Cursor cursor;
    for (SpoolBatch batch; !(batch = spool->read(cursor, 1000)).messages.empty();) {
      for (const Message& message : batch.messages) texts.emplace_back(message.text);
    }
    return texts;
  }

  const SpoolOptions options{.directory = "/spool", .base = "web", .file_size = 200};
  std::optional<Spool> spool{std::in_place, env, options};
  SequenceNumber last_number = 0;
  bool fails_next_sync = false;
  SyncGroup syncs;
};

TEST_F(SpoolTest, WhatIsAppendedDuringASyncIsCoveredByTheNext) {
  append("a");
  spool->begin_sync(syncs);
  syncs.run(scheduler);
  append("b");
  spool->finish_sync();
  spool->sync();
  EXPECT_THAT(read_after_power_loss(), ElementsAre("a", "b"));
}

TEST_F(SpoolTest, ANewFileInheritsTheErrorOfTheSyncInFlight) {
  append(std::string(200, 'a'));
  spool->begin_sync(syncs);
  fails_next_sync = true;
  syncs.run(scheduler);
  EXPECT_THROW(append("b"), Error);
  EXPECT_THROW(spool->finish_sync(), Error);
  append("c");
  spool->sync();
  EXPECT_EQ(read_after_power_loss().back(), "c");
}

TEST_F(SpoolTest, RemovesAFileOnlyWhenItHasBeenReadToItsEnd) {
  append(std::string(200, 'a'));
  append("b");
  spool->sync();
  Spool::Cursor cursor;
  spool->release(cursor);
  EXPECT_EQ(disk.files_under("/spool").size(), 2);
  spool->read(cursor, 1000);
  spool->release(cursor);
  EXPECT_THAT(read_after_power_loss(), ElementsAre("b"));
}

TEST_F(SpoolTest, ChargesWhatItReadsToTheMemoryBudget) {
  append(std::string(5000, 'a'));
  Spool::Cursor cursor;
  const SpoolBatch batch = spool->read(cursor, 1000);
  EXPECT_GE(env.memory.used(), 5000);
}

}  // namespace
}  // namespace scribed
