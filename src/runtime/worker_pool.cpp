#include "runtime/worker_pool.h"

#include <pthread.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <system_error>
#include <utility>

#include "runtime/time_slice.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds idle_timeout{10};
// Longer than the default, so that stores give way to what replies wait for: the loop and critical work.
constexpr std::chrono::milliseconds store_time_slice{10};

// In twelfths of the pool.
constexpr std::size_t remote_share = 7;
constexpr std::size_t endpoint_share = 5;

}  // namespace

WorkerPool::~WorkerPool() {
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  for (Worker& worker : idle_) worker.wake_up.notify_one();
  all_ended_.wait(lock, [this] { return busy_.empty() && idle_.empty(); });
  for (Worker& worker : ended_) worker.thread.join();
}

void WorkerPool::add(const Executor& executor, Task task) {
  const auto get_share = [this](std::size_t share) {
    return std::max<std::size_t>(max_thread_count_ * share / 12, 1);
  };
  Job job{std::move(task), executor.work_class, std::chrono::steady_clock::now() + executor.max_delay};
  job.limits.push_back({{LimitKind::executor, executor.id}, executor.max_concurrency});
  if (executor.work_class == WorkClass::remote) {
    job.limits.push_back({{LimitKind::endpoint, executor.endpoint}, get_share(endpoint_share)});
    job.limits.push_back({{LimitKind::remote, 0}, get_share(remote_share)});
  }
  const bool is_critical = executor.work_class == WorkClass::critical;
  if (!is_critical) job.limits.push_back({{LimitKind::pool, 0}, max_thread_count_});
  const std::scoped_lock lock(mutex_);
  if (acquire_slots(std::move(job))) wake_worker(is_critical);
}

bool WorkerPool::is_idle() const {
  const std::scoped_lock lock(mutex_);
  return busy_.empty();
}

bool WorkerPool::acquire_slots(Job job) {
  for (; job.acquired_count < job.limits.size(); ++job.acquired_count) {
    const Limit& limit = job.limits[job.acquired_count];
    Semaphore& semaphore = semaphores_[limit.key];
    if (semaphore.holder_count >= limit.max_concurrency) {
      const TimePoint deadline = job.deadline;
      semaphore.waiters.emplace(deadline, std::move(job));
      return false;
    }
    ++semaphore.holder_count;
  }
  const auto position = job.work_class == WorkClass::critical ? ready_.begin() : ready_.end();
  ready_.insert(position, std::move(job));
  return true;
}

void WorkerPool::release_slots(const Job& job) {
  for (const Limit& limit : job.limits | std::views::reverse) {
    Semaphore& semaphore = semaphores_[limit.key];
    if (semaphore.waiters.empty()) {
      --semaphore.holder_count;
      continue;
    }
    Job successor = std::move(semaphore.waiters.extract(semaphore.waiters.begin()).mapped());
    ++successor.acquired_count;
    acquire_slots(std::move(successor));
  }
}

void WorkerPool::wake_worker(bool is_critical) {
  // One that is on its way takes the next job, and wakes another if more are ready.
  if (woken_count_ > (is_critical ? ready_.size() - 1 : 0)) return;
  if (!idle_.empty()) {
    busy_.splice(busy_.begin(), idle_, idle_.begin());
    busy_.front().is_woken = true;
    busy_.front().wake_up.notify_one();
  } else {
    for (Worker& worker : ended_) worker.thread.join();
    ended_.clear();
    busy_.emplace_front();
    try {
      busy_.front().thread = std::thread(&WorkerPool::run, this, busy_.begin());
    } catch (const std::system_error&) {
      // The system allows no more threads. The job runs when a worker is free, or one can be started.
      busy_.pop_front();
      return;
    }
  }
  ++woken_count_;
}

void WorkerPool::run(Workers::iterator self) {
  pthread_setname_np(pthread_self(), "worker");
  std::optional<bool> was_critical;
  std::unique_lock lock(mutex_);
  while (self->is_woken) {
    self->is_woken = false;
    --woken_count_;
    while (!ready_.empty()) {
      Job job = std::move(ready_.front());
      ready_.pop_front();
      if (!ready_.empty()) wake_worker(false);
      const bool is_critical = job.work_class == WorkClass::critical;
      lock.unlock();
      if (std::exchange(was_critical, is_critical) != is_critical)
        suggest_time_slice(is_critical ? 0ms : store_time_slice);
      std::exchange(job.task, nullptr)();
      lock.lock();
      release_slots(job);
    }
    idle_.splice(idle_.begin(), busy_, self);
    const auto is_needed = [&] { return self->is_woken || is_stopping_; };
    // The last workers stay, so that there is progress even if no thread can be started any more.
    while (!self->wake_up.wait_for(lock, idle_timeout, is_needed) && busy_.size() + idle_.size() <= 2) {
    }
  }
  ended_.splice(ended_.begin(), idle_, self);
  all_ended_.notify_one();
}

}  // namespace scribed
