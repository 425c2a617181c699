#pragma once

#include <boost/container/static_vector.hpp>
#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include "runtime/scheduler.h"

namespace scribed {

/// Threads for blocking work. A worker that takes a task while others are ready wakes one more worker, and
/// that one only gets to run when a core is free. So the pool grows when workers block, not when they are
/// busy. Idle threads end.
///
/// A task is *ready* once it holds a slot of each limit that applies to it: that of its executor, those of
/// its endpoint and of all remote work, and that of the pool. Critical tasks are limited by their executors
/// alone.
class WorkerPool {
 public:
  explicit WorkerPool(std::size_t max_thread_count) : max_thread_count_(max_thread_count) {}

  /// Finishes the tasks that it has.
  ~WorkerPool();

  void add(const Executor& executor, Task task);
  bool is_idle() const;

 private:
  enum class LimitKind : std::uint8_t { executor, endpoint, remote, pool };
  using LimitKey = std::pair<LimitKind, std::uint64_t>;
  struct Limit {
    LimitKey key;
    std::size_t max_concurrency;
  };
  struct Job {
    Task task;
    WorkClass work_class;
    TimePoint deadline;
    boost::container::static_vector<Limit, 4> limits;  // acquired in this order
    std::size_t acquired_count = 0;
  };
  struct Semaphore {
    std::size_t holder_count = 0;
    std::multimap<TimePoint, Job> waiters;  // by deadline
  };
  struct Worker {
    std::thread thread;
    std::condition_variable wake_up;
    bool is_woken = true;
  };
  using Workers = std::list<Worker>;

  /// Returns whether the job is ready; otherwise it waits for a slot.
  bool acquire_slots(Job job);
  void release_slots(const Job& job);
  void wake_worker(bool is_critical);
  void run(Workers::iterator self);

  std::size_t max_thread_count_;
  mutable std::mutex mutex_;
  std::deque<Job> ready_;
  std::map<LimitKey, Semaphore> semaphores_;
  Workers busy_;
  Workers idle_;  // the most recently busy first
  Workers ended_;
  std::size_t woken_count_ = 0;  // workers that were woken or started and have not run yet
  bool is_stopping_ = false;
  std::condition_variable all_ended_;
};

}  // namespace scribed
