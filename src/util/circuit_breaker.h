#pragma once

#include <cstdint>
#include <string>

#include "util/backoff.h"
#include "util/time.h"

namespace scribed {

/// Makes calls to a failed endpoint fail immediately, so that an outage costs one timeout rather than one for
/// each caller. It does no I/O and has no lock: the owner serialises access, and runs the probes.
///
///     closed ──failure──▶ open ──admit() after the delay──▶ half_open ──probe succeeds──▶ closed
///                          ▲────────────probe fails────────────┘
class CircuitBreaker {
 public:
  enum class State : std::uint8_t {
    closed,     // calls are admitted
    open,       // calls are rejected until the retry time
    half_open,  // one probe is in flight, and other calls are rejected
  };

  enum class Admission : std::uint8_t {
    rejected,
    call,
    probe,  // the caller must record its outcome
  };

  /// The delay before a probe doubles from `first_delay` to `max_delay` with each failed probe.
  CircuitBreaker(Duration first_delay, Duration max_delay) : backoff_(first_delay, max_delay) {}

  Admission admit(TimePoint now);

  /// Only a probe closes the breaker, since an ordinary call may have started before the failure.
  void record_success(Admission admission);

  /// `min_delay` is a delay that the endpoint has requested, as with `Retry-After`.
  void record_failure(Admission admission, TimePoint now, std::string reason, Duration min_delay = {});

  State get_state() const { return state_; }
  bool is_closed() const { return state_ == State::closed; }
  /// The reason of the last failure. Empty while closed.
  const std::string& get_reason() const { return reason_; }
  /// When the last probe was admitted.
  TimePoint get_probe_time() const { return probe_time_; }

 private:
  State state_ = State::closed;
  Backoff backoff_;
  std::string reason_;
  TimePoint retry_time_{};
  TimePoint probe_time_{};
};

}  // namespace scribed
