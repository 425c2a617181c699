#pragma once

#include "config/options.h"
#include "util/backoff.h"
#include "util/random.h"

namespace scribed {

/// How long a buffer store waits before it tries its primary again.
class RetryPolicy {
 public:
  /// Doubles from 1 s to 30 s, with jitter.
  RetryPolicy() = default;

  /// Scribe's fixed or adaptive interval, if any of its keys is set.
  static RetryPolicy read(Options& options);

  Duration after_failure(Random& random);
  void after_success();

 private:
  enum class Kind { doubling, fixed, adaptive };

  Kind kind_ = Kind::doubling;
  Backoff doubling_{std::chrono::seconds(1), std::chrono::seconds(30)};
  Duration interval_{};
  Duration spread_{};
  Duration shortest_{};
  Duration max_delay_{};
};

}  // namespace scribed
