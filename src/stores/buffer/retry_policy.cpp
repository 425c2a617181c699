#include "stores/buffer/retry_policy.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

// Keeps an interval of 0 from spinning.
constexpr Duration min_wait = 20ms;

}  // namespace

RetryPolicy RetryPolicy::read(Options& options) {
  const Duration interval = options.duration("retry_interval", "300",
                                             "Time between tries of the primary. With neither this, its "
                                             "range nor `adaptive_backoff` set, it doubles from "
                                             "1 s to 30 s instead.");
  const Duration range = options.duration("retry_interval_range", "60", "A random spread around that.");
  const bool is_adaptive = options.flag(
      "adaptive_backoff", false,
      "Multiply the interval by 1.414 and add up to `max_random_offset` on failure; take off 2 s on success.",
      ScribeReads::only_yes);
  const Duration shortest = options.duration("min_retry_interval", "5", "For `adaptive_backoff`.");
  const Duration max_delay = options.duration("max_retry_interval", "100", "For `adaptive_backoff`.");
  const Duration offset = options.duration("max_random_offset", "20", "For `adaptive_backoff`.");

  RetryPolicy policy;
  if (is_adaptive) {
    if (shortest > max_delay)
      options.warning("min_retry_interval", "min_retry_interval is cut to max_retry_interval");
    policy.kind_ = Kind::adaptive;
    policy.interval_ = policy.shortest_ = std::min(shortest, max_delay);
    policy.max_delay_ = max_delay;
    policy.spread_ = offset;
  } else if (options.has("retry_interval") || options.has("retry_interval_range")) {
    if (range > interval && options.has("retry_interval_range")) {
      options.warning("retry_interval_range", "retry_interval_range is cut to retry_interval, as in Scribe");
    }
    policy.kind_ = Kind::fixed;
    policy.interval_ = interval;
    policy.spread_ = std::min(range, interval);
  }
  return policy;
}

Duration RetryPolicy::after_failure(Random& random) {
  switch (kind_) {
    case Kind::fixed:
      return std::max(min_wait, interval_ - spread_ / 2 + random.below(spread_));
    case Kind::adaptive:
      interval_ = std::min(max_delay_,
                           std::chrono::duration_cast<Duration>(interval_ * 1.414) + random.below(spread_));
      return std::max(min_wait, interval_);
    case Kind::doubling:
      break;
  }
  const Duration wait = doubling_.next();
  return wait - random.below(wait / 4);
}

void RetryPolicy::after_success() {
  doubling_.reset();
  if (kind_ == Kind::adaptive) interval_ = std::max<Duration>(shortest_, interval_ - 2s);
}

}  // namespace scribed
