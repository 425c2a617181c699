#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>

#include "runtime/clock.h"

namespace scribed {

using Task = std::function<void()>;

enum class WorkClass : std::uint8_t {
  local,     // waits for nothing but disks
  remote,    // may wait for another machine; all such tasks together leave threads to the local ones
  critical,  // replies wait for it, so it gets a thread even when the pool is at its limit
};

/// A share of the worker pool, so that work which blocks in one place cannot take every thread.
struct Executor {
  std::uint64_t id = 0;
  std::size_t max_concurrency = 1;  // the most tasks that run at once
  WorkClass work_class = WorkClass::local;
  /// Remote executors that have the same endpoint share a further limit.
  std::uint64_t endpoint = 0;
  /// How long a task can wait without harm. Waiting tasks start in the order of their deadlines.
  Duration max_delay{};
};

/// Where code runs. All shared state belongs to the one *loop* thread, which never waits for a store;
/// blocking work goes to worker threads and posts its result back.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  /// Runs `task` on the loop. Callable from any thread.
  virtual void post(Task task) = 0;

  /// Runs `task` on the loop at `time` or later. Loop only; see Timer.
  virtual void post_at(TimePoint time, Task task) = 0;

  /// Runs `task` on a worker. Callable from any thread.
  virtual void work(const Executor& executor, Task task) = 0;

  /// Blocks a thread other than the loop until `future` is ready.
  virtual void wait(const std::shared_future<void>& future) { future.wait(); }

  /// From another thread: runs `start` on the loop, and blocks until the task given to it is called.
  /// Throws if that task is dropped uncalled.
  void await(std::function<void(Task done)> start);

  /// From another thread: runs `task` on the loop and blocks until it has returned or thrown.
  void call(const Task& task);
};

/// Calls one task on the loop, once for each time that it is set. Destroying it cancels it. Loop only.
class Timer {
 public:
  Timer(Scheduler& scheduler, Task task);

  /// Does nothing if already set for `time` or earlier.
  void set(TimePoint time);

 private:
  struct State {
    Task task;
    TimePoint due = never;
    std::optional<TimePoint> latest{};  // for which a call is still scheduled
  };

  Scheduler& scheduler_;
  std::shared_ptr<State> state_;
};

}  // namespace scribed
