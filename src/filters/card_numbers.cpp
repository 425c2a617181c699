#include "filters/card_numbers.h"

#include <algorithm>
#include <array>

namespace scribed {
namespace {

constexpr std::size_t min_digit_count = 13;
constexpr std::size_t max_digit_count = 19;
constexpr std::size_t min_group_size = 3;  // of all groups but the last

bool is_digit_at(std::string_view text, std::size_t index) {
  return index < text.size() && text[index] >= '0' && text[index] <= '9';
}

bool is_letter_at(std::string_view text, std::size_t index) {
  return index < text.size() && (text[index] | 0x20) >= 'a' && (text[index] | 0x20) <= 'z';
}

std::size_t skip_digits(std::string_view text, std::size_t index) {
  while (is_digit_at(text, index)) ++index;
  return index;
}

bool passes_luhn_check(std::string_view digits) {
  int sum = 0;
  for (std::size_t index = 0; index < digits.size(); ++index) {
    const int value = (digits[digits.size() - 1 - index] - '0') * (index % 2 == 0 ? 1 : 2);
    sum += value / 10 + value % 10;
  }
  return sum % 10 == 0;
}

// A tenth of all numbers pass the Luhn check. These prefixes are those of Unix times and of dates.
bool has_card_prefix(std::string_view digits) {
  const std::string_view prefix = digits.substr(0, 2);
  return prefix >= "10" && (prefix < "15" || prefix > "21");
}

/// The end of the longest card number that starts at `start`, or `start` if there is none.
std::size_t find_card_end(std::string_view text, std::size_t start) {
  std::array<char, max_digit_count> buffer{};
  std::size_t digit_count = 0;
  std::size_t card_end = start;
  for (std::size_t group_start = start; is_digit_at(text, group_start);) {
    const std::size_t end = skip_digits(text, group_start);
    const std::string_view group = text.substr(group_start, end - group_start);
    if (digit_count + group.size() > max_digit_count) break;
    std::ranges::copy(group, buffer.begin() + digit_count);
    digit_count += group.size();
    const std::string_view digits(buffer.data(), digit_count);
    if (digit_count >= min_digit_count && has_card_prefix(digits) && passes_luhn_check(digits))
      card_end = end;
    if (group.size() < min_group_size || end == text.size() || (text[end] != ' ' && text[end] != '-')) break;
    group_start = end + 1;
  }
  return card_end;
}

}  // namespace

void find_card_numbers(std::string_view text, std::vector<TextRange>& ranges) {
  for (std::size_t start = 0; start + min_digit_count <= text.size(); ++start) {
    if (!is_digit_at(text, start)) continue;
    // Each group is tried as a start, since a number before a card may form a valid one with its first
    // groups.
    if (const std::size_t end = find_card_end(text, start); end != start) {
      const bool is_in_identifier = start > 0 && is_letter_at(text, start - 1) && is_letter_at(text, end);
      const bool is_fraction = start > 1 && text[start - 1] == '.' && is_digit_at(text, start - 2);
      if (!is_in_identifier && !is_fraction) ranges.push_back({start, end});
    }
    start = skip_digits(text, start);
  }
}

}  // namespace scribed
