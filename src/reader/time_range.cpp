#include "reader/time_range.h"

#include <chrono>
#include <ctime>
#include <optional>

#include "config/values.h"
#include "util/error.h"
#include "util/rfc3339.h"

namespace scribed {
namespace {

/// Sets the fields of `time` that the first fitting format has.
bool parse_local_fields(const std::string& text, std::initializer_list<const char*> formats, std::tm& time) {
  for (const char* format : formats) {
    std::tm parsed = time;
    const char* end = ::strptime(text.c_str(), format, &parsed);
    if (end != text.c_str() + text.size()) continue;
    time = parsed;
    return true;
  }
  return false;
}

std::int64_t to_unix_second(std::tm time, int day_offset = 0) {
  time.tm_mday += day_offset;
  time.tm_isdst = -1;
  return std::mktime(&time);
}

enum class ClockTimeRule : std::uint8_t { at_or_before, after, same_day };

std::int64_t parse_time(std::string_view option, const std::string& text, std::int64_t now,
                        std::int64_t reference, ClockTimeRule rule) {
  using namespace std::chrono;
  if (text == "now") return now;
  if (const auto time = parse_rfc3339(text)) return *time / 1'000'000'000;
  // A bare number could be an age, a year or a Unix time.
  if (const auto age = parse_duration(text, seconds(1)); age && text.back() > '9')
    return now - *age / seconds(1);

  const std::time_t reference_time = reference;
  std::tm time{};
  ::localtime_r(&reference_time, &time);
  time.tm_hour = time.tm_min = time.tm_sec = 0;
  if (parse_local_fields(text, {"%H:%M", "%H:%M:%S"}, time)) {
    const std::int64_t second = to_unix_second(time);
    if (rule == ClockTimeRule::at_or_before && second > reference) return to_unix_second(time, -1);
    if (rule == ClockTimeRule::after && second <= reference) return to_unix_second(time, 1);
    return second;
  }
  if (parse_local_fields(text, {"%F", "%F %H:%M", "%F %T", "%FT%H:%M", "%FT%T"}, time) &&
      time.tm_year >= 70 && (year(time.tm_year + 1900) / (time.tm_mon + 1) / time.tm_mday).ok())
    return to_unix_second(time);
  throw Error("{} '{}' is not a time, such as 2027-01-10T10:00:00Z, '2027-01-10 10:00', 10:00 or 15m", option,
              text);
}

}  // namespace

TimeRange parse_time_range(const std::string& since, const std::string& until, std::int64_t now) {
  TimeRange range;
  if (!since.empty()) range.since = parse_time("--since", since, now, now, ClockTimeRule::at_or_before);
  if (!until.empty()) {
    range.until = since.empty() ? parse_time("--until", until, now, now, ClockTimeRule::same_day)
                                : parse_time("--until", until, now, range.since, ClockTimeRule::after);
  }
  if (range.until <= range.since) throw Error("--until must be later than --since");
  return range;
}

}  // namespace scribed
