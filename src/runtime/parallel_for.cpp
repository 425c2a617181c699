#include "runtime/parallel_for.h"

#include <atomic>

namespace scribed {
namespace {

constexpr Executor helpers_executor{7, 12};
constexpr std::size_t max_helpers = 7;

/// Outlives the call, because a helper may get its thread only when all is done.
struct Work {
  Work(Scheduler& on, std::size_t steps, const std::function<void(std::size_t)>& each)
      : scheduler(on), count(steps), step(each) {}

  Scheduler& scheduler;
  std::size_t count;
  const std::function<void(std::size_t)>& step;
  std::atomic<std::size_t> begun = 0;
  std::atomic<std::size_t> ended = 0;
  std::promise<void> done{};
};

// Each helper calls for the next, so there are only as many as find a core or see the others block.
void take_steps(const std::shared_ptr<Work>& work, std::size_t helpers_left) {
  for (std::size_t index = 0; (index = work->begun++) < work->count; helpers_left = 0) {
    if (helpers_left > 0 && index + 1 < work->count) {
      work->scheduler.work(helpers_executor, [work, helpers_left] { take_steps(work, helpers_left - 1); });
    }
    work->step(index);
    if (++work->ended == work->count) work->done.set_value();
  }
}

}  // namespace

void parallel_for(Scheduler& scheduler, std::size_t count, const std::function<void(std::size_t)>& step) {
  if (count == 0) return;
  const auto work = std::make_shared<Work>(scheduler, count, step);
  const std::shared_future<void> done = work->done.get_future();
  take_steps(work, max_helpers);
  if (work->ended != count) scheduler.wait(done);
}

}  // namespace scribed
