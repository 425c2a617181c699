#include "runtime/event_loop.h"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <map>

#include "runtime/worker_pool.h"

namespace scribed {

namespace asio = boost::asio;

struct EventLoop::State {
  explicit State(std::size_t max_worker_count) : pool(max_worker_count) {}

  void arm() {
    if (timed.empty() || timed.begin()->first >= armed_for) return;
    armed_for = timed.begin()->first;
    if (armed_for <= std::chrono::steady_clock::now()) return asio::post(io, [this] { fire(); });
    timer.expires_at(armed_for);
    timer.async_wait([this](boost::system::error_code cancelled) {
      if (!cancelled) fire();
    });
  }

  void fire() {
    const TimePoint now = std::chrono::steady_clock::now();
    std::vector<Task> due;
    for (; !timed.empty() && timed.begin()->first <= now; timed.erase(timed.begin())) {
      due.push_back(std::move(timed.begin()->second));
    }
    armed_for = never;
    arm();
    for (const Task& task : due) task();
  }

  asio::io_context io{1};
  asio::steady_timer timer{io};
  TimePoint armed_for = never;
  std::multimap<TimePoint, Task> timed;
  std::thread thread;
  WorkerPool pool;
  Scheduler* shared_workers = nullptr;  // used instead of `pool`
};

EventLoop::EventLoop(std::size_t max_worker_count) : state_(std::make_unique<State>(max_worker_count)) {}

EventLoop::EventLoop(Scheduler& workers) : EventLoop(std::size_t{0}) { state_->shared_workers = &workers; }

EventLoop::~EventLoop() { stop(); }

void EventLoop::start(const char* thread_name) {
  state_->thread = std::thread([this, thread_name] {
    pthread_setname_np(pthread_self(), thread_name);
    const auto keep_running = asio::make_work_guard(state_->io);
    state_->io.run();
  });
}

void EventLoop::stop() {
  if (!state_->thread.joinable()) return;
  // A worker may be waiting for the loop, so the loop itself must find them all idle.
  for (bool is_idle = false; !is_idle;
       std::this_thread::sleep_for(std::chrono::milliseconds(is_idle ? 0 : 1))) {
    call([&] {
      is_idle = state_->pool.is_idle();
      if (is_idle) state_->io.stop();
    });
  }
  state_->thread.join();
}

void EventLoop::post(Task task) { asio::post(state_->io, std::move(task)); }

void EventLoop::post_at(TimePoint time, Task task) {
  state_->timed.emplace(time, std::move(task));
  state_->arm();
}

void EventLoop::work(const Executor& executor, Task task) {
  if (state_->shared_workers) return state_->shared_workers->work(executor, std::move(task));
  state_->pool.add(executor, std::move(task));
}

asio::io_context& EventLoop::io() { return state_->io; }

}  // namespace scribed
