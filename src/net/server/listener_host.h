#pragma once

#include <deque>

#include "api/environment.h"
#include "api/ingest_request.h"
#include "runtime/event_loop.h"

namespace scribed {

struct ConnectionServices;

/// The I/O threads, the memory and the connection limit that listeners share.
class ListenerHost {
 public:
  struct Limits {
    std::size_t connection_count = 0;
    std::size_t memory_size = 0;
    std::size_t thread_count = 1;
  };

  struct IoThread {
    std::unique_ptr<EventLoop> own_loop;  // null for the first
    EventLoop& loop;
    std::unique_ptr<RequestSink> proxy;
    RequestSink* sink;  // callable on `loop`
    std::shared_ptr<std::atomic<std::size_t>> connection_count;
  };

  /// `loop` accepts connections, and is the first I/O thread. It must have stopped before the host is
  /// destroyed.
  ListenerHost(EventLoop& loop, Environment& env) : loop_(loop), env_(env) {}
  ~ListenerHost();

  /// Call it once, before any listener starts. `sink` runs on the first loop, and is null if no codec
  /// submits.
  void start(const Limits& limits, RequestSink* sink);

  EventLoop& get_loop() { return loop_; }
  Environment& get_environment() { return env_; }
  const Limits& get_limits() const { return limits_; }
  const std::shared_ptr<ConnectionServices>& get_services() const { return services_; }
  IoThread& get_first_thread() { return threads_.front(); }
  /// The thread with the fewest connections. A further thread starts when all have some. Accepting thread
  /// only.
  IoThread& select_thread();

 private:
  void add_thread();

  EventLoop& loop_;
  Environment& env_;
  Limits limits_;
  std::shared_ptr<ConnectionServices> services_;
  std::deque<IoThread> threads_;
};

}  // namespace scribed
