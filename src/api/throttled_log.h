#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <mutex>
#include <string_view>
#include <utility>

#include "api/environment.h"

namespace scribed {

/// For warnings that a peer can cause at will: logs a burst of ten, and then one a second. Thread-safe.
class ThrottledLog {
 public:
  explicit ThrottledLog(Environment& env) : env_(env) {}

  void write_warning(std::string_view text) {
    constexpr Duration interval = std::chrono::seconds(1);
    constexpr int burst_size = 10;
    const std::scoped_lock lock(mutex_);
    const TimePoint now = env_.clock.now();
    used_until_ = std::max(used_until_, now - interval * burst_size);
    if (now < used_until_ + interval) {
      ++suppressed_count_;
      return;
    }
    used_until_ += interval;
    const std::size_t count = std::exchange(suppressed_count_, 0);
    env_.log.warning("{}{}", text,
                     count > 0 ? fmt::format(" ({} similar lines were suppressed)", count) : "");
  }

 private:
  Environment& env_;
  std::mutex mutex_;
  TimePoint used_until_ = TimePoint::min();  // each line uses up one interval
  std::size_t suppressed_count_ = 0;
};

}  // namespace scribed
