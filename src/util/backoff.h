#pragma once

#include <algorithm>
#include <utility>

#include "util/time.h"

namespace scribed {

/// Delays that double from `first` up to `max_delay`.
class Backoff {
 public:
  Backoff(Duration first, Duration max_delay) : first_(first), max_delay_(max_delay), next_(first) {}

  Duration next() { return std::exchange(next_, std::min(next_ * 2, max_delay_)); }
  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration max_delay_;
  Duration next_;
};

}  // namespace scribed
