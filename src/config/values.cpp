#include "config/values.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>

#include "util/text.h"

namespace scribed {
namespace {

struct Unit {
  std::initializer_list<std::string_view> names;
  double factor;
};

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

/// A number that is not negative, times the unit that follows it.
std::optional<std::int64_t> parse_scaled(std::string_view text, std::initializer_list<Unit> units) {
  double amount = 0;
  std::string name;
  if (const auto whole = parse_number(text)) {
    amount = static_cast<double>(*whole);
  } else {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), amount, std::chars_format::fixed);
    if (error != std::errc{}) return std::nullopt;
    name = lower_case(trim({end, text.end()}));
  }
  for (const Unit& unit : units) {
    const double scaled = amount * unit.factor;
    if (is_one_of(name, unit.names) && scaled >= 0 && scaled < 4e18) return std::llround(scaled);
  }
  return std::nullopt;
}

}  // namespace

std::optional<bool> parse_flag(std::string_view text) {
  const std::string word = lower_case(text);
  if (is_one_of(word, {"yes", "true", "on", "1"})) return true;
  if (is_one_of(word, {"no", "false", "off", "0"})) return false;
  return std::nullopt;
}

std::optional<std::int64_t> parse_number(std::string_view text) {
  if (text.find('-', 1) != std::string_view::npos) return std::nullopt;
  if (text.starts_with('+')) text.remove_prefix(1);
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (hex) text.remove_prefix(2);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, hex ? 16 : 10);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  // "1.000" may mean a thousand, and no one means a fraction of a byte.
  if (text.contains('.') && text.find_first_of("kKmMgGtT") == std::string_view::npos) {
    return std::nullopt;
  }
  return parse_scaled(text, {{{"", "b", "bytes"}, 1},
                             {{"k", "kb"}, 1e3},
                             {{"m", "mb"}, 1e6},
                             {{"g", "gb"}, 1e9},
                             {{"t", "tb"}, 1e12},
                             {{"kib"}, 0x1p10},
                             {{"mib"}, 0x1p20},
                             {{"gib"}, 0x1p30},
                             {{"tib"}, 0x1p40}});
}

std::optional<Duration> parse_duration(std::string_view text, Duration unit) {
  const auto nanoseconds = parse_scaled(text, {{{""}, static_cast<double>(unit.count())},
                                               {{"ms"}, 1e6},
                                               {{"s", "sec", "second", "seconds"}, 1e9},
                                               {{"m", "min", "minute", "minutes"}, 60e9},
                                               {{"h", "hour", "hours"}, 3600e9},
                                               {{"d", "day", "days"}, 86400e9},
                                               {{"w", "week", "weeks"}, 604800e9}});
  if (!nanoseconds) return std::nullopt;
  return std::chrono::nanoseconds(*nanoseconds);
}

std::optional<std::vector<std::string>> parse_words(std::string_view raw) {
  std::vector<std::string> words;
  for (raw = trim(raw); !raw.empty() && raw.front() != '#'; raw = trim(raw)) {
    if (raw.front() == '"' || raw.front() == '\'') {
      const std::size_t end = raw.find(raw.front(), 1);
      if (end == std::string_view::npos) return std::nullopt;
      words.emplace_back(raw.substr(1, end - 1));
      raw.remove_prefix(end + 1);
    } else {
      words.emplace_back(raw.substr(0, raw.find_first_of(" \t#")));
      raw.remove_prefix(words.back().size());
    }
  }
  return words;
}

std::optional<std::string> parse_quoted(std::string_view raw) {
  for (std::size_t end = 1; end < raw.size(); ++end) {
    if (raw[end] != raw.front()) continue;
    const std::string_view rest = trim(raw.substr(end + 1));
    if (rest.empty() || rest.front() == '#') return std::string(raw.substr(1, end - 1));
  }
  return std::nullopt;
}

}  // namespace scribed
