#include "runtime/scheduler.h"

#include <utility>

namespace scribed {

void Scheduler::await(std::function<void(Task done)> start) {
  auto promise = std::make_shared<std::promise<void>>();
  const std::shared_future<void> future = promise->get_future();
  // Not in the promise, so that only the waiter owns it: ThreadSanitizer cannot follow a shared exception.
  const auto failure = std::make_shared<std::exception_ptr>();
  post([start = std::move(start), promise = std::move(promise), failure] {
    try {
      return start([promise] { promise->set_value(); });
    } catch (const std::exception&) {
      *failure = std::current_exception();
    }
    promise->set_value();
  });
  wait(future);
  future.get();
  if (*failure) std::rethrow_exception(std::exchange(*failure, nullptr));
}

void Scheduler::call(const Task& task) {
  await([&task](const Task& done) {
    task();
    done();
  });
}

Timer::Timer(Scheduler& scheduler, Task task)
    : scheduler_(scheduler), state_(std::make_shared<State>(State{std::move(task)})) {}

void Timer::set(TimePoint time) {
  if (time >= state_->due) return;
  state_->due = time;
  // Between near times, a timer often returns to one far time. Its calls would pile up until then.
  if (time == state_->latest) return;
  if (time > state_->latest) state_->latest = time;
  scheduler_.post_at(time, [weak = std::weak_ptr(state_), time] {
    const std::shared_ptr<State> state = weak.lock();
    if (!state) return;
    if (time == state->latest) state->latest.reset();
    if (time != state->due) return;
    state->due = never;
    state->task();
  });
}

}  // namespace scribed
