#include "protocols/format/time_formatter.h"

#include <fmt/format.h>

#include <chrono>
#include <utility>

namespace scribed {

void TimeFormatter::update_text(Timestamp time) {
  using namespace std::chrono;
  constexpr std::int64_t nanoseconds_per_second = 1'000'000'000;
  time_ = time;
  const sys_seconds second = floor<seconds>(sys_time<nanoseconds>(nanoseconds(time)));
  if (const std::int64_t count = second.time_since_epoch().count(); std::exchange(second_, count) != count) {
    // A Timestamp spans the years 1677 to 2262, which all have four digits.
    const sys_days day = floor<days>(second);
    const year_month_day date(day);
    const hh_mm_ss clock(second - day);
    fmt::format_to(text_.data(), "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.", static_cast<int>(date.year()),
                   static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                   clock.hours().count(), clock.minutes().count(), clock.seconds().count());
    text_.back() = 'Z';
  }
  const std::int64_t remainder = time % nanoseconds_per_second;
  auto fraction = static_cast<std::uint32_t>(remainder < 0 ? remainder + nanoseconds_per_second : remainder);
  for (std::size_t index = rfc3339_size - 2; text_[index] != '.'; --index, fraction /= 10)
    text_[index] = static_cast<char>('0' + fraction % 10);
}

}  // namespace scribed
