#pragma once

#include <algorithm>

#include "runtime/clock.h"

namespace scribed {

/// How many bytes go into one call. A server that answers probes and yet fails the same call twice may find
/// it too large, or too slow to take within the timeout. Calls then shrink for a while, or none would ever
/// pass.
class CallSize {
 public:
  std::size_t limit(TimePoint now) const { return now < reduced_until_ ? reduced_ : usual; }

  void note_answer() { has_failed_ = false; }

  void note_failure(std::size_t bytes, TimePoint now) {
    if (has_failed_ && bytes > minimum) {
      reduced_ = std::clamp(bytes / 4, minimum, usual);
      reduced_until_ = now + std::chrono::hours(1);
    }
    has_failed_ = true;
  }

 private:
  static constexpr std::size_t usual = 4 * 1024 * 1024;
  static constexpr std::size_t minimum = 64 * 1024;

  std::size_t reduced_ = usual;
  TimePoint reduced_until_{};
  bool has_failed_ = false;
};

}  // namespace scribed
