#include "net/server/listener_host.h"

#include "net/server/connection.h"
#include "net/server/sink_proxy.h"

namespace scribed {

ListenerHost::~ListenerHost() {
  for (IoThread& thread : threads_) {
    if (thread.own_loop) thread.own_loop->stop();
  }
}

void ListenerHost::start(const Limits& limits, RequestSink* sink) {
  limits_ = limits;
  services_ = std::make_shared<ConnectionServices>(env_, limits.memory_size);
  threads_.push_back({nullptr, loop_, nullptr, sink, std::make_shared<std::atomic<std::size_t>>()});
}

ListenerHost::IoThread& ListenerHost::select_thread() {
  const auto find_least_loaded = [this] {
    return std::ranges::min_element(threads_, {},
                                    [](const IoThread& thread) { return thread.connection_count->load(); });
  };
  if (*find_least_loaded()->connection_count > 0 && threads_.size() < limits_.thread_count) add_thread();
  return *find_least_loaded();
}

void ListenerHost::add_thread() {
  try {
    auto own_loop = std::make_unique<EventLoop>(static_cast<Scheduler&>(loop_));
    EventLoop& loop = *own_loop;
    loop.start("io");
    auto proxy = std::make_unique<SinkProxy>(loop, loop_, *threads_.front().sink);
    RequestSink* const sink = proxy.get();
    threads_.push_back(
        {std::move(own_loop), loop, std::move(proxy), sink, std::make_shared<std::atomic<std::size_t>>()});
  } catch (const std::exception& error) {
    env_.log.warning("cannot start I/O thread {}: {}", threads_.size() + 1, error.what());
    limits_.thread_count = threads_.size();
  }
}

}  // namespace scribed
