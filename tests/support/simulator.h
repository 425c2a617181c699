#pragma once

#include <deque>
#include <exception>
#include <map>
#include <vector>

#include "support/dice.h"
#include "support/fiber.h"

namespace scribed {

/// Unwinds the code of a process that has died. It is no std::exception, so the product cannot catch it.
struct Killed {};

/// Time, events and blocking code on one thread, in an order that depends only on the seed.
class Simulator final : public Clock {
 public:
  /// Events and fibers belong to someone, so that they can be ended together.
  using Owner = const void*;
  using Condition = std::function<bool()>;

  explicit Simulator(std::uint64_t seed) : dice_(seed) {}

  TimePoint now() const override { return now_; }
  WallTime wall_time() const override;
  Dice& dice() { return dice_; }

  /// Events of one time run in the order in which they were added.
  void at(TimePoint time, Owner owner, Task task);
  void after(Duration delay, Owner owner, Task task) { at(now_ + delay, owner, std::move(task)); }
  /// Runs `task` before any other event.
  void next(Owner owner, Task task);

  /// Runs `task` on a fiber, where it may block.
  void spawn(Duration delay, Owner owner, Task task);
  bool is_on_fiber() const { return running_ != nullptr; }

  /// From a fiber. Returns whether `condition` holds; throws Killed if its owner is ended meanwhile.
  bool block_until(const Condition& condition, Duration limit = Duration::max());
  void sleep(Duration time);

  /// Unwinds the fibers of `owner` and drops its events. Not from a fiber.
  void end(Owner owner);

  /// Returns whether `condition` came to hold within `limit`. Throws what an event or a fiber throws.
  bool run_until(const Condition& condition, Duration limit);
  void run_for(Duration time);

 private:
  struct Event {
    Owner owner;
    Task task;
  };
  struct Thread {
    Fiber fiber;
    Owner owner = nullptr;
    const Condition* condition = nullptr;  // while it is blocked and not yet woken
    TimePoint deadline = never;
    bool is_killed = false;
  };

  void resume(Thread& thread);
  /// Returns the nearest deadline of those that stay blocked.
  TimePoint wake_threads();

  Dice dice_;
  TimePoint now_{std::chrono::hours(1)};
  std::multimap<TimePoint, Event> events_;
  std::deque<Thread> threads_;
  Thread* running_ = nullptr;
  std::exception_ptr escaped_;
};

/// The loop and the workers of one simulated process. Destroying it ends them.
class SimulatedScheduler final : public Scheduler {
 public:
  explicit SimulatedScheduler(Simulator& simulator) : simulator_(simulator) {}
  ~SimulatedScheduler() override { end(); }

  void post(Task task) override { post_at({}, std::move(task)); }
  void post_at(TimePoint time, Task task) override { simulator_.at(time, this, std::move(task)); }
  void work(const Executor& executor, Task task) override;
  void wait(const std::shared_future<void>& future) override;

  bool has_workers() const;
  void end();

 private:
  struct ExecutorState {
    std::size_t workers = 0;
    std::deque<Task> waiting;
  };

  Simulator& simulator_;
  std::map<std::uint64_t, ExecutorState> executors_;
};

}  // namespace scribed
