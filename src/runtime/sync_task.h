#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "runtime/scheduler.h"

namespace scribed {

/// One sync of a file, which runs once: on a sync worker, or on the thread that first needs its result.
/// `sync` must own a reference to the file, whose owner goes on writing meanwhile. Thread-safe.
class SyncTask {
 public:
  explicit SyncTask(Task sync) : sync_(std::move(sync)) {}

  /// Does nothing if another thread has begun it. Does not throw.
  void run();

  /// Returns once it has run, and throws its error.
  void wait(Scheduler& scheduler);

  /// Throws its error if it has failed by now. Linux reports a write-back error only once, so whoever writes
  /// to the file, closes it or syncs it again has to inherit this result.
  void check() const;

 private:
  enum class State : std::uint8_t { pending, running, succeeded, failed };

  Task sync_;
  std::atomic<State> state_ = State::pending;
  std::string error_;
  std::promise<void> finished_;
  std::shared_future<void> future_ = finished_.get_future();
};

/// The sync tasks of one checkpoint.
class SyncGroup {
 public:
  /// Thread-safe until run() is called.
  std::shared_ptr<SyncTask> add(Task sync);

  bool empty() const { return tasks_.empty(); }

  /// Runs, in parallel, those that no thread has begun. Their owners collect the errors.
  void run(Scheduler& scheduler) const;

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<SyncTask>> tasks_;
};

}  // namespace scribed
