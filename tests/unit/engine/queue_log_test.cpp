#include "engine/delivery/queue_log.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "support/test_environment.h"

namespace scribed {
namespace {

using testing::ElementsAre;

class QueueLogTest : public testing::Test, protected TestEnvironment {
 protected:
  static constexpr std::size_t block_size = 1024 * 1024;
  static constexpr StreamId origin = 7;

  /// Appends a message, alone in a block of the journal.
  void append(SequenceNumber number, std::string_view text) {
    const BlockRef block(new Buffer(env.memory, block_size));
    const QueueId queue = 0;
    const Entry entry{"web", text};
    std::optional<MetadataDelta> stamp;
    const char* end =
        encode_run(put_word(block->data(), number), {&queue, 1}, {&entry, 1}, text.size(), stamp);
    const JournalRecord record{block, {block->data(), end}, origin};
    decode_runs(record.bytes,
                [&](QueueId, const auto& run) { queue_log.append(record, run, simulator.now()); });
  }

  /// Does what the compactor does.
  void compact(const std::vector<Message>& messages) {
    const SequenceNumber end = queue_log.begin_compaction();
    queue_log.get_overflow().append({origin, messages});
    queue_log.get_overflow().sync();
    queue_log.end_compaction(end, queue_log.get_overflow().end());
  }

  std::vector<std::string> read(SequenceNumber first, bool may_block = false) {
    std::vector<std::string> texts;
    for (const Message& message : queue_log.read_batch(first, may_block).messages)
      texts.emplace_back(message.text);
    return texts;
  }

  QueueLog queue_log{env, "/overflow", "web", 10};
};

TEST_F(QueueLogTest, PinsTheJournalUntilItsMessagesAreDurable) {
  EXPECT_EQ(queue_log.get_pin(), QueueLog::nothing_pinned);
  append(20, "a");
  queue_log.begin_read(10);
  EXPECT_THAT(read(10), ElementsAre("a"));
  queue_log.end_read({10, 21, 21});
  EXPECT_LT(env.memory.used(), block_size);
  EXPECT_EQ(queue_log.get_pin(), 20);
  queue_log.end_read({21, 21, 21});
  EXPECT_EQ(queue_log.get_pin(), QueueLog::nothing_pinned);
}

TEST_F(QueueLogTest, AWaitingTaskPinsNoMemoryOnceItsMessagesAreCompacted) {
  append(20, "a");
  queue_log.begin_read(10);
  compact({{"web", "a", 20}});
  EXPECT_EQ(env.memory.used(), 0);
  EXPECT_EQ(queue_log.get_pin(), QueueLog::nothing_pinned);
  EXPECT_THAT(read(10), ElementsAre("a"));
}

TEST_F(QueueLogTest, ABlockedTaskDoesNotPinTheBlocksOfASparseBatch) {
  append(20, "a");
  append(30, "b");
  queue_log.begin_read(10);
  const QueueLog::ReadResult batch = queue_log.read_batch(10, true);
  compact({{"web", "a", 20}, {"web", "b", 30}});
  simulator.run_for(std::chrono::milliseconds(1));
  EXPECT_LT(env.memory.used(), 1000);
  ASSERT_EQ(batch.messages.size(), 2);
  EXPECT_EQ(batch.messages[1].text, "b");
  EXPECT_EQ(batch.messages[1].category, "web");
}

TEST_F(QueueLogTest, ReadsTheOverflowAgainAfterARollbackAndRemovesItOnceDurable) {
  append(20, "a");
  compact({{"web", "a", 20}});
  append(30, "b");
  EXPECT_THAT(read(10), ElementsAre("a"));
  EXPECT_THAT(read(10), ElementsAre("a"));
  queue_log.begin_read(21);
  EXPECT_THAT(read(21), ElementsAre("b"));
  queue_log.release_overflow(10);
  EXPECT_TRUE(queue_log.has_overflow());
  queue_log.release_overflow(21);
  EXPECT_FALSE(queue_log.has_overflow());
  EXPECT_THAT(disk.files_under("/overflow"), testing::IsEmpty());
}

TEST_F(QueueLogTest, RecoversOnlyTheOverflowThatIsNeitherDurableNorInTheJournal) {
  append(40, "d");
  compact({{"web", "a", 5}, {"web", "bb", 20}, {"web", "ccc", 30}, {"web", "d", 40}});
  QueueLog recovered(env, "/overflow", "web", 10);
  EXPECT_EQ(recovered.recover_overflow(40), 5);
  EXPECT_EQ(recovered.get_end(), 31);
}

}  // namespace
}  // namespace scribed
