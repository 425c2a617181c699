#include "engine/ingest/sender_marks.h"

#include <gtest/gtest.h>

namespace scribed {
namespace {

class SenderMarksTest : public testing::Test {
 protected:
  static constexpr std::size_t cap = 16;

  void receive(const Positions& positions) {
    std::vector<StateChange> changes;
    marks_.advance(positions, ++now_, changes);
    for (const StateChange& change : changes) apply_change(state_, change.key, change.value);
  }

  StateTable state_;
  SenderMarks marks_{state_, cap};
  std::uint64_t now_ = 0;
};

TEST_F(SenderMarksTest, KnowsOnlyWhatCameOnTheSameStream) {
  receive({7, {10, 20}});
  EXPECT_EQ(marks_.known({7, {10, 20, 21}}), 2U);
  EXPECT_EQ(marks_.known({7, {21}}), 0U);
  EXPECT_EQ(marks_.known({6, {10, 20}}), 0U);
  EXPECT_EQ(SenderMarks(state_, cap).known({7, {20, 21}}), 1U);
}

TEST_F(SenderMarksTest, PastItsCapForgetsTheStreamsThatWereSilentLongest) {
  for (StreamId stream = 1; stream <= 100; ++stream) {
    receive({0, {stream}});
    receive({stream, {1}});
    EXPECT_LE(state_.size(), cap);
    EXPECT_EQ(marks_.known({0, {stream}}), 1U);
  }
  EXPECT_EQ(marks_.known({1, {1}}), 0U);
  EXPECT_EQ(marks_.known({100, {1}}), 1U);
}

}  // namespace
}  // namespace scribed
