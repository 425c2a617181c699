#include "net/server/sink_proxy.h"

namespace scribed {

void SinkProxy::TaskBatcher::post(Task task) {
  tasks.push_back(std::move(task));
  if (tasks.size() > 1) return;
  source.post([this] {
    target.post([batch = std::exchange(tasks, {})] {
      for (const Task& next : batch) next();
    });
  });
}

void SinkProxy::submit(IngestRequest request) {
  const auto pending = pending_.emplace(pending_.end());
  pending->decided = std::exchange(request.decided, [this, pending](bool is_accepted) {
    if (is_accepted) return to_io_loop_.post([pending] { std::exchange(pending->decided, nullptr)(true); });
    to_io_loop_.post([this, pending] {
      pending->decided(false);
      pending_.erase(pending);
    });
  });
  pending->done = std::exchange(request.done, [this, pending](bool is_stored) {
    to_io_loop_.post([this, pending, is_stored] {
      pending->done(is_stored);
      pending_.erase(pending);
    });
  });
  pending->request = std::move(request);
  to_sequencer_.post([this, pending] { sink_.submit(std::move(pending->request)); });
}

}  // namespace scribed
