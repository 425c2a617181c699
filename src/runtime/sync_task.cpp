#include "runtime/sync_task.h"

#include "runtime/parallel_for.h"
#include "util/error.h"

namespace scribed {

void SyncTask::run() {
  if (State expected = State::pending; !state_.compare_exchange_strong(expected, State::running)) return;
  try {
    std::exchange(sync_, nullptr)();
    state_ = State::succeeded;
  } catch (const std::exception& error) {
    error_ = error.what();
    state_ = State::failed;
  }
  finished_.set_value();
}

void SyncTask::wait(Scheduler& scheduler) {
  run();
  if (state_ == State::running) scheduler.wait(future_);
  check();
}

void SyncTask::check() const {
  if (state_ == State::failed) throw Error("{}", error_);
}

std::shared_ptr<SyncTask> SyncGroup::add(Task sync) {
  const std::scoped_lock lock(mutex_);
  return tasks_.emplace_back(std::make_shared<SyncTask>(std::move(sync)));
}

void SyncGroup::run(Scheduler& scheduler) const {
  parallel_for(scheduler, tasks_.size(), [this](std::size_t index) { tasks_[index]->run(); });
}

}  // namespace scribed
