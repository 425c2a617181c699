#pragma once

#include <algorithm>

#include "runtime/clock.h"

namespace scribed {

/// `max_msg_per_second`: a bucket that holds one second's worth. A call of more than half of that needs only
/// half, and leaves a debt, so that a call of any size can succeed and yet is charged in full.
class RateLimit {
 public:
  bool allows(std::size_t messages, std::int64_t per_second, TimePoint now) {
    if (per_second == 0) return true;
    const auto rate = static_cast<double>(per_second);
    spent_ = std::max(0.0, spent_ - rate * std::chrono::duration<double>(now - updated_).count());
    updated_ = now;
    return spent_ + std::min(static_cast<double>(messages), rate / 2) <= rate;
  }

  void charge(std::size_t messages, std::int64_t per_second) {
    if (per_second != 0) spent_ += static_cast<double>(messages);
  }

 private:
  double spent_ = 0;
  TimePoint updated_{};
};

}  // namespace scribed
