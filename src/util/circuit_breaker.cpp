#include "util/circuit_breaker.h"

#include <algorithm>
#include <utility>

#include "util/check.h"

namespace scribed {

CircuitBreaker::Admission CircuitBreaker::admit(TimePoint now) {
  if (state_ == State::closed) return Admission::call;
  if (state_ == State::half_open || now < retry_time_) return Admission::rejected;
  state_ = State::half_open;
  probe_time_ = now;
  return Admission::probe;
}

void CircuitBreaker::record_success(Admission admission) {
  CHECK(admission != Admission::rejected);
  if (admission != Admission::probe) return;
  state_ = State::closed;
  backoff_.reset();
  reason_.clear();
}

void CircuitBreaker::record_failure(Admission admission, TimePoint now, std::string reason,
                                    Duration min_delay) {
  CHECK(admission != Admission::rejected);
  reason_ = std::move(reason);
  // Calls that were in flight when the breaker opened neither double the delay nor end a probe.
  if (state_ == State::closed || admission == Admission::probe) {
    state_ = State::open;
    retry_time_ = now + backoff_.next();
  }
  retry_time_ = std::max(retry_time_, now + min_delay);
}

}  // namespace scribed
