#include "util/rfc3339.h"

#include <chrono>

namespace scribed {
namespace {

/// The value of the two digits at `index`, or a negative number.
int parse_digit_pair(std::string_view text, std::size_t index) {
  const int tens = text[index] - '0';
  const int ones = text[index + 1] - '0';
  return tens < 0 || tens > 9 || ones < 0 || ones > 9 ? -10'000 : 10 * tens + ones;
}

std::optional<int> parse_offset_minutes(std::string_view text) {
  if (text == "Z" || text == "z") return 0;
  if ((text.size() != 5 && (text.size() != 6 || text[3] != ':')) || (text[0] != '+' && text[0] != '-'))
    return std::nullopt;
  const int hours = parse_digit_pair(text, 1);
  const int minutes = parse_digit_pair(text, text.size() - 2);
  if (hours < 0 || hours > 23 || minutes < 0 || minutes > 59) return std::nullopt;
  return (text[0] == '-' ? -1 : 1) * (60 * hours + minutes);
}

}  // namespace

// It runs once for each message, for which std::chrono::parse() and its stream are too slow.
std::optional<std::int64_t> parse_rfc3339(std::string_view text) {
  if (text.size() < 20 || text[4] != '-' || text[7] != '-' || (text[10] != 'T' && text[10] != 't') ||
      text[13] != ':' || text[16] != ':')
    return std::nullopt;
  const int year = 100 * parse_digit_pair(text, 0) + parse_digit_pair(text, 2);
  const int month = parse_digit_pair(text, 5);
  const int day = parse_digit_pair(text, 8);
  const int hour = parse_digit_pair(text, 11);
  const int minute = parse_digit_pair(text, 14);
  const int second = parse_digit_pair(text, 17);
  if (year < 1970 || year > 2261 || month < 0 || day < 0 || hour < 0 || hour > 23 || minute < 0 ||
      minute > 59 || second < 0 || second > 60)
    return std::nullopt;
  const auto date = std::chrono::year(year) / month / day;

  std::size_t index = 19;
  std::int64_t nanoseconds = 0;
  if (text[index] == '.') {
    std::int64_t scale = 100'000'000;
    for (++index; index < text.size() && text[index] >= '0' && text[index] <= '9'; ++index, scale /= 10)
      nanoseconds += scale * (text[index] - '0');
    if (index == 20) return std::nullopt;
  }
  const std::optional<int> offset_minutes = parse_offset_minutes(text.substr(index));
  if (!date.ok() || !offset_minutes) return std::nullopt;
  const std::int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  return (((days * 24 + hour) * 60 + minute - *offset_minutes) * 60 + second) * 1'000'000'000 + nanoseconds;
}

}  // namespace scribed
