#pragma once

#include "runtime/scheduler.h"

namespace boost::asio {
class io_context;
}

namespace scribed {

/// The real Scheduler: Asio on one thread, and a WorkerPool.
class EventLoop final : public Scheduler {
 public:
  explicit EventLoop(std::size_t max_worker_count);
  /// A further loop, which gives its blocking work to `workers`.
  explicit EventLoop(Scheduler& workers);
  ~EventLoop() override;

  void start(const char* thread_name = "sequencer");

  /// Ends the loop once no worker is busy. After this the caller may act as the loop. Tasks and handlers that
  /// never ran are destroyed with this object.
  void stop();

  void post(Task task) override;
  void post_at(TimePoint time, Task task) override;
  void work(const Executor& executor, Task task) override;

  boost::asio::io_context& io();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace scribed
