#include "unit/engine/engine_fixture.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;
using Admission = EngineFixture;

TEST_F(Admission, ARequestThatTouchesAFullQueueIsRejectedWhole) {
  failing_names = {"ads"};
  start_engine("max_queue_size=4\n" + make_route("web", "web") + make_route("ads", "ads"));
  EXPECT_EQ(send({{"ads", "12345"}}), Outcome::stored);
  EXPECT_EQ(send({{"web", "a"}, {"ads", "6"}}), Outcome::rejected);
  EXPECT_EQ(send({{"web", "b"}}), Outcome::stored);
  failing_names.clear();
  run_until_idle();
  EXPECT_EQ(outputs["web"], "b");
  EXPECT_EQ(outputs["ads"], "12345");
  EXPECT_EQ(get_count(Counter::denied_for_queue_size), 1U);
}

TEST_F(Admission, ARequestIsHeldWhileAFullQueueIsMoving) {
  start_engine("max_queue_size=4\n" + make_route("web", "web"));
  submit({{"web", "12345"}});
  const Request& held = submit({{"web", "6"}}, 500ms);
  EXPECT_EQ(held.outcome, Outcome::undecided);
  EXPECT_EQ(wait_for_outcome(held), Outcome::stored);
  run_until_idle();
  EXPECT_EQ(outputs["web"], "123456");
}

TEST_F(Admission, ARequestWaitsForJournalRoomWhateverItsTimeout) {
  start_engine(make_route("web", "web"));
  const Request& large = submit({{"web", std::string(1'000'000, 'x')}});
  EXPECT_EQ(large.outcome, Outcome::undecided);
  EXPECT_EQ(wait_for_outcome(large), Outcome::stored);
}

TEST_F(Admission, AFullDiskRejectsRequestsUntilItHasRoom) {
  start_engine(make_route("web", "web"));
  const std::string text(1'000'000, 'x');
  disk.permit = [](auto operation, const std::string&) {
    return operation != MemoryFileSystem::Operation::grow;
  };
  EXPECT_EQ(send({{"web", text}}), Outcome::rejected);
  EXPECT_TRUE(engine->journal().is_failing());
  disk.permit = [](auto, const std::string&) { return true; };
  EXPECT_TRUE(run_until([&] { return !engine->journal().is_failing(); }));
  EXPECT_EQ(send({{"web", text}}), Outcome::stored);
  run_until_idle();
  EXPECT_EQ(outputs["web"].size(), text.size());
}

TEST_F(Admission, TheRateLimitRejectsUntilTheNextSecond) {
  start_engine("max_msg_per_second=4\n" + make_route("web", "web"));
  for (int index = 0; index < 4; ++index) EXPECT_EQ(submit({{"web", "a"}}).outcome, Outcome::accepted);
  EXPECT_EQ(submit({{"web", "b"}}).outcome, Outcome::rejected);
  simulator.run_for(1s);
  EXPECT_EQ(send({{"web", "c"}}), Outcome::stored);
  EXPECT_EQ(get_count(Counter::denied_for_rate), 1U);
}

TEST_F(Admission, OnlyTheNewPartOfAResentRequestIsStored) {
  start_engine(make_route("web", "web"));
  EXPECT_EQ(wait_for_outcome(submit({{"web", "a"}, {"web", "b"}}, {}, Positions{7, {1, 2}})),
            Outcome::stored);
  EXPECT_EQ(wait_for_outcome(submit({{"web", "b"}, {"web", "c"}}, {}, Positions{7, {2, 3}})),
            Outcome::stored);
  run_until_idle();
  EXPECT_EQ(outputs["web"], "abc");
  EXPECT_EQ(get_count(Counter::received_again), 1U);
}

TEST_F(Admission, ABlankCategoryIsCountedAndDoesNotRejectTheRequest) {
  start_engine(make_route("default", "all"));
  EXPECT_EQ(send({{"", "a"}, {"web", "b"}}), Outcome::stored);
  run_until_idle();
  EXPECT_EQ(outputs["all"], "b");
  EXPECT_EQ(get_count(Counter::received_blank_category), 1U);
}

TEST_F(Admission, AStoppingEngineRejectsRequests) {
  start_engine(make_route("web", "web"));
  engine->drain([] {});
  EXPECT_EQ(send({{"web", "a"}}), Outcome::rejected);
}

}  // namespace
}  // namespace scribed
