#include "support/simulator.h"

#include <algorithm>
#include <utility>

#include "util/error.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

constexpr Duration time_of_an_event = 2us;
constexpr Duration max_wake_up = 300us;
constexpr std::size_t max_events = 3'000'000;

}  // namespace

WallTime Simulator::wall_time() const { return WallTime(1'700'000'000s + now_.time_since_epoch()); }

void Simulator::at(TimePoint time, Owner owner, Task task) {
  events_.emplace(std::max(time, now_), Event{owner, std::move(task)});
}

void Simulator::next(Owner owner, Task task) { events_.emplace(TimePoint{}, Event{owner, std::move(task)}); }

void Simulator::spawn(Duration delay, Owner owner, Task task) {
  after(delay, owner, [this, owner, task = std::move(task)]() mutable {
    const auto idle = std::ranges::find_if(threads_, [](const Thread& one) { return one.fiber.is_idle(); });
    Thread& thread = idle == threads_.end() ? threads_.emplace_back() : *idle;
    thread.owner = owner;
    thread.is_killed = false;
    thread.fiber.assign([this, task = std::move(task)] {
      try {
        task();
      } catch (const Killed&) {
        // ignored: the unwinding was its purpose.
      } catch (const std::exception&) {
        escaped_ = std::current_exception();
      }
    });
    resume(thread);
  });
}

void Simulator::resume(Thread& thread) {
  thread.condition = nullptr;
  running_ = &thread;
  thread.fiber.resume();
  running_ = nullptr;
}

bool Simulator::block_until(const Condition& condition, Duration limit) {
  if (!running_) throw std::logic_error("the loop must not block");
  Thread& thread = *running_;
  thread.deadline = limit == Duration::max() ? never : now_ + limit;
  while (!thread.is_killed && !condition() && now_ < thread.deadline) {
    thread.condition = &condition;
    thread.fiber.suspend();
  }
  if (thread.is_killed) throw Killed{};
  return condition();
}

void Simulator::sleep(Duration time) {
  block_until([] { return false; }, time);
}

void Simulator::end(Owner owner) {
  for (Thread& thread : threads_) {
    if (thread.owner != owner || thread.fiber.is_idle()) continue;
    thread.is_killed = true;
    resume(thread);
  }
  std::erase_if(events_, [owner](const auto& entry) { return entry.second.owner == owner; });
}

TimePoint Simulator::wake_threads() {
  TimePoint nearest = never;
  for (Thread& thread : threads_) {
    if (!thread.condition) continue;
    if (now_ < thread.deadline && !(*thread.condition)()) {
      nearest = std::min(nearest, thread.deadline);
      continue;
    }
    thread.condition = nullptr;
    after(dice_.spread(max_wake_up), thread.owner, [this, &thread] { resume(thread); });
  }
  return nearest;
}

bool Simulator::run_until(const Condition& condition, Duration limit) {
  const TimePoint end = now_ + limit;
  for (std::size_t events = 0; !condition(); ++events) {
    if (events == max_events) throw Error("something spins: {} events in one run", events);
    if (now_ >= end) return false;
    const TimePoint pause = std::min(end, wake_threads());
    if (events_.empty() || events_.begin()->first > pause) {
      now_ = pause;
      continue;
    }
    const auto event = events_.extract(events_.begin());
    now_ = std::max(now_, event.key()) + time_of_an_event;
    try {
      event.mapped().task();
    } catch (const Killed&) {
      // ignored: whoever threw it ends the process with the next event.
    }
    if (escaped_) std::rethrow_exception(std::exchange(escaped_, nullptr));
  }
  return true;
}

void Simulator::run_for(Duration time) {
  run_until([] { return false; }, time);
}

void SimulatedScheduler::work(const Executor& executor, Task task) {
  ExecutorState& state = executors_[executor.id];
  state.waiting.push_back(std::move(task));
  if (state.workers >= executor.max_concurrency) return;
  ++state.workers;
  Dice& dice = simulator_.dice();
  simulator_.spawn(dice.spread(dice.one_in(20) ? 50ms : max_wake_up), this, [&state] {
    while (!state.waiting.empty()) {
      const Task first = std::move(state.waiting.front());
      state.waiting.pop_front();
      first();
    }
    --state.workers;
  });
}

void SimulatedScheduler::wait(const std::shared_future<void>& future) {
  simulator_.block_until([&] { return future.wait_for(0s) == std::future_status::ready; });
}

bool SimulatedScheduler::has_workers() const {
  return std::ranges::any_of(executors_, [](const auto& executor) { return executor.second.workers > 0; });
}

void SimulatedScheduler::end() {
  simulator_.end(this);
  executors_.clear();
}

}  // namespace scribed
