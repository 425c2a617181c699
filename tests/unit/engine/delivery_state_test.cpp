#include "engine/delivery/delivery_state.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace scribed {
namespace {

using namespace std::chrono_literals;
using namespace delivery_event;

constexpr TimePoint start_time = TimePoint{} + 1h;
constexpr SequenceNumber log_end = 10;
constexpr Progress all_written{0, log_end, log_end};
constexpr Progress all_durable{log_end, log_end, log_end};

/// An event, the time that has passed before it, and the expected outcome.
struct Step {
  DeliveryEvent event;
  TreePhase tree;
  std::optional<TaskPlan> task{};
  Duration elapsed{};
  bool requests_compaction = false;
};

struct Scenario {
  std::string name;
  DeliveryState state;
  std::vector<Step> steps;
  DeliveryContext context{.now = start_time, .log_end = log_end};
};

constexpr TaskPlan write_task{.writes = true};
constexpr TaskPlan retry_task{.starts_retry_epoch = true, .writes = true};
constexpr TaskPlan begin_checkpoint_task{.checkpoint = CheckpointMode::asynchronous};
constexpr TaskPlan blocking_checkpoint_task{.checkpoint = CheckpointMode::blocking};
constexpr TaskPlan close_task{.checkpoint = CheckpointMode::blocking, .closes_tree = true};

std::vector<Scenario> make_scenarios() {
  using enum TreePhase;
  const DeliveryState idle{.tree = open};
  const TaskFinished failed{{}, Failure::total, never, CheckpointMode::blocking};
  const TaskFinished checkpoint_begun{.progress = {0, 5, 5}, .checkpoint = CheckpointMode::asynchronous};
  const TaskFinished synced{.progress = all_durable, .checkpoint = CheckpointMode::blocking};
  return {
      {"an unbound queue only accumulates",
       {},
       {{WriteRequested{immediately}, unbound},
        {Bound{}, opening, retry_task},
        {TaskFinished{all_written}, open}}},
      {"a new tree waits for the open time",
       {},
       {{Bound{}, pending}, {Poll{}, opening, retry_task, 1s}},
       {.now = start_time, .log_end = log_end, .open_time = start_time + 1s}},
      {"a write waits for its time, and goes on until the log is written",
       idle,
       {{WriteRequested{start_time + 100ms}, open},
        {Poll{}, open, write_task, 100ms},
        {TaskFinished{{0, 5, 5}}, open, write_task},
        {TaskFinished{all_written}, open},
        {Poll{}, open, begin_checkpoint_task, 5s}}},
      {"writing goes on while a checkpoint syncs, and only one is in flight",
       {.tree = open, .progress = {0, 5, 5}},
       {{CheckpointRequested{}, open, begin_checkpoint_task},
        {checkpoint_begun, open},
        {WriteRequested{immediately}, open, write_task},
        {TaskFinished{all_written}, open},
        {Poll{}, open, std::nullopt, 1min},
        {SyncFinished{}, open,
         TaskPlan{.commits_checkpoint = true, .checkpoint = CheckpointMode::asynchronous}}}},
      {"a failure backs off for doubling delays",
       idle,
       {{WriteRequested{immediately}, open, write_task},
        {failed, open},
        {WriteRequested{immediately}, open, std::nullopt, 24ms},
        {Poll{}, open, retry_task, 1ms},
        {failed, open},
        {Poll{}, open, std::nullopt, 49ms},
        {Poll{}, open, retry_task, 1ms}}},
      {"the healthy stores of a tree are written during the back-off",
       idle,
       {{WriteRequested{immediately}, open, write_task},
        {TaskFinished{{0, 0, 5}, Failure::partial}, open, write_task}}},
      {"a reload retries a failing store at once",
       idle,
       {{WriteRequested{immediately}, open, write_task}, {failed, open}, {Bound{}, opening, retry_task}}},
      {"an unchanged store is undisturbed", idle, {{Bound{}, open}}},
      {"the old tree gets what was accepted for it",
       idle,
       {{Bound{5}, retiring, write_task},
        {TaskFinished{{0, 5, 5}}, closing, close_task},
        {TaskFinished{.progress = {5, 5, 5}, .checkpoint = CheckpointMode::blocking}, opening, retry_task}}},
      {"the old tree waits for messages that are not committed yet",
       {.tree = open, .progress = all_written},
       {{Bound{20}, retiring}},
       {.now = start_time, .log_end = log_end, .uncommitted_begin = log_end}},
      {"a failing old tree is closed at once",
       {.tree = open, .failure = Failure::total},
       {{Bound{5}, closing, close_task}}},
      {"uncached messages are compacted first",
       idle,
       {{WriteRequested{immediately}, open, std::nullopt, {}, true}},
       {.now = start_time, .log_end = log_end, .uncached_end = 5}},
      {"a shutdown writes, and then syncs",
       idle,
       {{WriteRequested{immediately}, open, write_task},
        {ShutdownRequested{}, open},
        {TaskFinished{all_written}, open, blocking_checkpoint_task},
        {synced, open},
        {Poll{}, open, std::nullopt, 1min}}},
      {"a shutdown gives a store that fails quickly one more try",
       idle,
       {{WriteRequested{immediately}, open, write_task},
        {ShutdownRequested{}, open},
        {failed, open,
         TaskPlan{.starts_retry_epoch = true, .writes = true, .checkpoint = CheckpointMode::blocking}},
        {failed, open},
        {Poll{}, open, std::nullopt, 1min}}},
      {"a shutdown does not wait for a second timeout",
       idle,
       {{WriteRequested{immediately}, open, write_task},
        {ShutdownRequested{}, open},
        {failed, open, blocking_checkpoint_task, 5s}}},
  };
}

TEST(DeliveryState, FollowsEachScenario) {
  for (auto& [name, state, steps, context] : make_scenarios()) {
    for (std::size_t index = 0; index < steps.size(); ++index) {
      SCOPED_TRACE(name + ", step " + std::to_string(index));
      const Step& step = steps[index];
      context.now += step.elapsed;
      const Transition transition = advance_delivery(state, step.event, context);
      state = transition.state;
      ASSERT_EQ(state.tree, step.tree);
      ASSERT_EQ(transition.task, step.task);
      ASSERT_EQ(transition.requests_compaction, step.requests_compaction);
    }
  }
}

TEST(DeliveryState, AsksForAPollAtTheEarliestTimeThatIsAhead) {
  const DeliveryState state{
      .tree = TreePhase::open, .maintenance_time = start_time + 2s, .checkpoint_time = start_time + 1s};
  EXPECT_EQ(advance_delivery(state, Poll{}, {start_time}).poll_time, start_time + 1s);
}

TEST(DeliveryStateDeathTest, RejectsProgressThatBreaksTheInvariant) {
  const DeliveryState state{.tree = TreePhase::open, .task = RunningTask{write_task, start_time, log_end}};
  EXPECT_DEATH(advance_delivery(state, TaskFinished{{5, 4, 4}}, {start_time}), "CHECK failed");
}

}  // namespace
}  // namespace scribed
