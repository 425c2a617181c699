#pragma once

#include <chrono>
#include <string>

#include "runtime/clock.h"
#include "util/circuit_breaker.h"
#include "util/error.h"

namespace scribed {

/// A request has failed, and may be repeated after `retry_after` at the earliest.
class RequestError : public Error {
 public:
  RequestError(const std::string& reason, Duration delay) : Error("{}", reason), retry_after(delay) {}

  Duration retry_after;
};

/// A circuit breaker for the requests of one store. An error status may concern only one index, tenant or
/// key prefix, so it must not delay the other categories of that endpoint. Not thread-safe.
class RetryGate {
 public:
  explicit RetryGate(const Clock& clock) : clock_(clock) {}

  /// Runs `operation`, or throws the last error again if the back-off after that error has not ended.
  template <class Operation>
  void run(const Operation& operation) {
    const auto admission = breaker_.admit(clock_.now());
    if (admission == CircuitBreaker::Admission::rejected) throw Error("{}", breaker_.get_reason());
    try {
      operation();
      breaker_.record_success(admission);
    } catch (const std::exception& error) {
      const auto* request_error = dynamic_cast<const RequestError*>(&error);
      breaker_.record_failure(admission, clock_.now(), error.what(),
                              request_error ? request_error->retry_after : Duration::zero());
      throw;
    }
  }

 private:
  const Clock& clock_;
  CircuitBreaker breaker_{std::chrono::milliseconds(100), std::chrono::seconds(5)};
};

}  // namespace scribed
