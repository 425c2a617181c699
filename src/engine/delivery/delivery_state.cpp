#include "engine/delivery/delivery_state.h"

#include <algorithm>
#include <utility>

#include "util/check.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

constexpr Duration checkpoint_interval = 5s;
constexpr Duration first_retry_delay = 25ms;
constexpr Duration max_retry_delay = 2s;
// A failure that takes longer is taken for a timeout, which a shutdown does not wait for twice.
constexpr Duration max_fast_failure_duration = 1s;

/// Applies an event to `state`.
struct EventHandler {
  DeliveryState& state;
  const DeliveryContext& context;

  void operator()(const delivery_event::Poll&) const {}

  void operator()(const delivery_event::Bound& event) const {
    using enum TreePhase;
    if (event.retire_number && state.tree != unbound && state.tree != retiring) {
      state.tree = retiring;
      state.retire_number = *event.retire_number;
    } else if (state.tree == unbound || state.tree == opening ||
               (state.tree == open && state.failure != Failure::none)) {
      state.tree = pending;
    }
    if (state.tree == open) return;
    state.retry_time = immediately;
    state.retry_count = 0;
  }

  void operator()(const delivery_event::WriteRequested& event) const {
    state.write_time =
        std::min(state.write_time, state.shutdown == ShutdownPhase::none ? event.time : immediately);
  }

  void operator()(const delivery_event::CheckpointRequested&) const {
    const bool is_being_prepared = state.task && state.task->plan.checkpoint != CheckpointMode::none;
    if (state.checkpoint == CheckpointPhase::idle && !is_being_prepared) state.checkpoint_time = immediately;
  }

  void operator()(const delivery_event::TaskFinished& event) const {
    CHECK(state.task.has_value());
    const auto& [durable, written, next] = event.progress;
    CHECK(state.progress.durable <= durable && durable <= written && written <= next);
    const RunningTask task = *std::exchange(state.task, std::nullopt);
    state.progress = event.progress;
    state.failure = event.failure;
    state.maintenance_time = event.maintenance_time;
    if (state.tree == TreePhase::opening) state.tree = TreePhase::open;
    if (state.tree == TreePhase::closing) state.tree = TreePhase::pending;
    if (task.plan.commits_checkpoint) state.checkpoint = CheckpointPhase::idle;
    if (event.checkpoint == CheckpointMode::asynchronous) {
      CHECK(state.checkpoint == CheckpointPhase::idle);
      state.checkpoint = CheckpointPhase::syncing;
    }
    if (task.plan.writes && next < task.log_end) state.write_time = immediately;  // one batch was not enough
    schedule_retry(task);
    schedule_checkpoint(task.plan, event.checkpoint);
  }

  void operator()(const delivery_event::SyncFinished&) const {
    CHECK(state.checkpoint == CheckpointPhase::syncing);
    state.checkpoint = CheckpointPhase::committing;
  }

  void operator()(const delivery_event::ShutdownRequested&) const {
    state.shutdown = state.task ? ShutdownPhase::awaiting_task : ShutdownPhase::draining;
    if (state.retry_time != never) state.retry_time = immediately;
    if (state.write_time != never) state.write_time = immediately;
    if (state.tree != TreePhase::unbound) state.checkpoint_time = immediately;
  }

  void schedule_retry(const RunningTask& task) const {
    if (state.failure == Failure::none) {
      state.retry_count = 0;
    } else if (state.shutdown == ShutdownPhase::none && state.retry_time == never) {
      state.retry_time =
          context.now + std::min(first_retry_delay * (1 << state.retry_count), max_retry_delay);
      state.retry_count = std::min(state.retry_count + 1, 10);
    } else if (state.shutdown == ShutdownPhase::awaiting_task &&
               context.now - task.start_time < max_fast_failure_duration) {
      state.retry_time = immediately;  // the cause may have been corrected just before the shutdown
    }
    if (state.shutdown == ShutdownPhase::awaiting_task) state.shutdown = ShutdownPhase::draining;
  }

  void schedule_checkpoint(const TaskPlan& plan, CheckpointMode performed) const {
    const bool has_used_tree = plan.starts_retry_epoch || plan.writes || plan.runs_maintenance;
    const bool is_covered = plan.checkpoint != CheckpointMode::none || performed != CheckpointMode::none;
    const bool has_unsynced_writes =
        state.checkpoint == CheckpointPhase::idle && state.progress.written > state.progress.durable;
    if (!has_unsynced_writes && (!has_used_tree || is_covered)) return;
    const bool is_finished = state.progress.next >= context.log_end || state.failure == Failure::total;
    const bool is_urgent = state.shutdown != ShutdownPhase::none && is_finished;
    state.checkpoint_time =
        std::min(state.checkpoint_time, is_urgent ? immediately : context.now + checkpoint_interval);
  }
};

bool is_uncached(SequenceNumber number, const DeliveryContext& context) {
  return number < context.log_end && number >= context.uncached_begin && number < context.uncached_end;
}

/// Whether a retiring tree has messages to come. One that fails or has fallen behind is closed at once.
bool has_messages_for_old_tree(const DeliveryState& state, const DeliveryContext& context) {
  const SequenceNumber next = state.progress.next;
  if (state.failure != Failure::none || next >= state.retire_number) return false;
  if (next >= context.log_end)
    return context.uncommitted_begin.value_or(state.retire_number) < state.retire_number;
  return next >= std::max(context.uncached_begin, context.uncached_end);
}

void plan_retirement(DeliveryState& state, const DeliveryContext& context, TaskPlan& plan) {
  if (has_messages_for_old_tree(state, context)) {
    plan.writes = state.progress.next < context.log_end;
    state.write_time = never;
    return;
  }
  plan.closes_tree = true;
  state.tree = TreePhase::closing;
}

/// Returns whether the messages that are due have to be compacted first.
bool plan_delivery(DeliveryState& state, const DeliveryContext& context, TaskPlan& plan) {
  plan.runs_maintenance = context.now >= state.maintenance_time && state.shutdown == ShutdownPhase::none;
  plan.starts_retry_epoch = context.now >= state.retry_time;
  const bool is_write_due =
      plan.starts_retry_epoch || (context.now >= state.write_time && state.failure != Failure::total);
  const SequenceNumber start = get_write_start(state.progress, plan);
  const bool needs_compaction = is_write_due && is_uncached(start, context);
  if (needs_compaction) {
    // An epoch that could offer nothing would only look like a success.
    if (state.failure != Failure::none) plan.starts_retry_epoch = false;
    state.write_time = immediately;
  } else if (is_write_due) {
    plan.writes = start < context.log_end;
    state.write_time = never;
  }
  if (plan.starts_retry_epoch) {
    state.retry_time = never;
    if (state.tree == TreePhase::pending) state.tree = TreePhase::opening;
  }
  return needs_compaction;
}

void plan_checkpoint(DeliveryState& state, const DeliveryContext& context, TaskPlan& plan) {
  plan.commits_checkpoint = state.checkpoint == CheckpointPhase::committing;
  const bool is_due = context.now >= state.checkpoint_time && state.checkpoint != CheckpointPhase::syncing;
  if (!is_due && !plan.closes_tree) return;
  const bool may_block = plan.closes_tree || state.shutdown != ShutdownPhase::none;
  plan.checkpoint = may_block ? CheckpointMode::blocking : CheckpointMode::asynchronous;
  state.checkpoint_time = never;
}

TimePoint get_poll_time(const DeliveryState& state, TimePoint now) {
  TimePoint earliest = never;
  // Work that is overdue waits for an event, such as the end of a compaction.
  for (const TimePoint time :
       {state.write_time, state.retry_time, state.maintenance_time, state.checkpoint_time}) {
    if (time > now) earliest = std::min(earliest, time);
  }
  return earliest;
}

}  // namespace

Transition advance_delivery(DeliveryState state, const DeliveryEvent& event, const DeliveryContext& context) {
  std::visit(EventHandler{state, context}, event);
  if (state.task || state.tree == TreePhase::unbound) return {state};
  if (state.tree == TreePhase::pending && context.now < context.open_time)
    return {.state = state, .poll_time = context.open_time};

  TaskPlan plan;
  bool needs_compaction = false;
  if (state.tree == TreePhase::retiring) {
    plan_retirement(state, context, plan);
  } else {
    needs_compaction = plan_delivery(state, context, plan);
  }
  plan_checkpoint(state, context, plan);
  if (plan == TaskPlan{}) return {state, std::nullopt, needs_compaction, get_poll_time(state, context.now)};
  state.task = {plan, context.now, context.log_end};
  return {state, plan, needs_compaction};
}

}  // namespace scribed
