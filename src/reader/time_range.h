#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace scribed {

/// Seconds of Unix time, from `since` up to but not including `until`.
struct TimeRange {
  std::int64_t since = 0;
  std::int64_t until = std::numeric_limits<std::int64_t>::max();

  bool is_bounded() const { return *this != TimeRange{}; }
  bool overlaps(std::int64_t first_second, std::int64_t last_second) const {
    return last_second >= since && first_second < until;
  }
  bool operator==(const TimeRange&) const = default;
};

/// Each text is empty, RFC 3339, a local date with an optional clock time, a clock time, "now", or an age
/// such as "15m". A clock time is its latest occurrence for `since`, and the next one after that for `until`.
/// Throws Error.
TimeRange parse_time_range(const std::string& since, const std::string& until, std::int64_t now);

}  // namespace scribed
