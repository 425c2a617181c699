#include <gmock/gmock.h>

#include "unit/engine/engine_fixture.h"

namespace scribed {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// Each test starts with a backlog of "a" for the store named "old".
class QueueBinding : public EngineFixture {
 protected:
  void create_backlog(const std::string& config) {
    failing_names = {"old"};
    start_engine(config);
    ASSERT_EQ(send({{"web", "a"}}), Outcome::stored);
    run_until_idle();
  }

  void send_and_deliver(const std::string& text) {
    ASSERT_EQ(wait_for_outcome(submit({{"web", text}}, std::chrono::seconds(1))), Outcome::stored);
    run_until_idle();
  }
};

TEST_F(QueueBinding, ABacklogStaysWithItsStoreWhenSiblingsAreReordered) {
  create_backlog(make_route("web", "old") + make_route("web", "other"));
  start_engine(make_route("web", "other") + make_route("web", "old"));
  failing_names.clear();
  send_and_deliver("b");
  EXPECT_EQ(outputs["old"], "ab");
  EXPECT_EQ(outputs["other"], "ab");
}

TEST_F(QueueBinding, ABacklogFollowsItsIdToAnotherDestination) {
  create_backlog(make_route("web", "old", "id=main\n") + make_route("web", "other"));
  reload(make_route("web", "other") + make_route("web", "new", "id=main\n"));
  send_and_deliver("b");
  EXPECT_EQ(outputs["new"], "ab");
  EXPECT_EQ(outputs["other"], "ab");
}

TEST_F(QueueBinding, TheBacklogOfARemovedStoreIsKeptUntilItReturns) {
  const std::string both = make_route("web", "old") + make_route("web", "other");
  create_backlog(both);
  reload(make_route("web", "other"));
  failing_names.clear();
  send_and_deliver("b");
  EXPECT_EQ(outputs["other"], "ab");
  EXPECT_THAT(env.health.get_warnings(), Contains(HasSubstr("have lost their route")));
  reload(both);
  run_until_idle();
  EXPECT_EQ(outputs["old"], "a");
  EXPECT_TRUE(env.health.get_warnings().empty());
}

TEST_F(QueueBinding, ABacklogMovesIntoASharedQueueAheadOfNewMessages) {
  create_backlog(make_route("default", "old"));
  failing_names.clear();
  reload("new_thread_per_category=no\n" + make_route("default", "old"));
  send_and_deliver("b");
  EXPECT_EQ(outputs["old"], "ab");
}

TEST_F(QueueBinding, UnroutedMessagesGoToTheFirstStoreThatIsAddedForThem) {
  create_backlog(make_route("ads", "other"));
  reload(make_route("ads", "other") + make_route("web", "new"));
  send_and_deliver("b");
  EXPECT_EQ(outputs["new"], "ab");
  EXPECT_EQ(outputs["other"], "");
}

TEST_F(QueueBinding, AQueueWithMessagesOpensAheadOfThousandsOfIdleRecoveredOnes) {
  const std::string config = "<store>\ncategory=default\ntype=file\nfile_path=/out\n</store>\n";
  start_engine(config);
  for (int index = 0; index < 1500; ++index)
    submit({{fmt::format("c{}", index), "x"}}, std::chrono::seconds(1));
  run_until_idle();

  std::set<std::string> opened;
  disk.permit = [&](auto, const std::string& path) {
    if (path.starts_with("/out/c") && path.ends_with("_00000")) opened.insert(path);
    return true;
  };
  start_engine(config);
  ASSERT_EQ(send({{"c1499", "y"}}), Outcome::stored);
  ASSERT_TRUE(run_until([&] { return opened.contains("/out/c1499/c1499_00000"); }));
  EXPECT_LT(opened.size(), 1400U);
  run_until_idle();
  EXPECT_EQ(opened.size(), 1500U);
  disk.permit = [](auto, const std::string&) { return true; };
}

}  // namespace
}  // namespace scribed
