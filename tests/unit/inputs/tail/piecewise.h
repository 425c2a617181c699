#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "inputs/tail/lines/line_splitter.h"

namespace scribed::tail {

struct Reading {
  std::vector<std::string> messages;
  std::size_t splits = 0;
  std::size_t max_held = 0;  // bytes that were not consumed, apart from NULs at their end

  bool same_as(const Reading& other) const { return messages == other.messages && splits == other.splits; }
};

/// Reads a file that grows by each of `steps` in turn, then by the rest, and is closed.
inline Reading read_piecewise(LineSplitter& splitter, std::string_view file,
                              const std::vector<std::size_t>& steps = {}) {
  Reading reading;
  std::size_t offset = 0;
  Carry carry = Carry::nothing;
  const auto read_to = [&](std::size_t end, Flush flush) {
    for (bool more = true; more;) {
      // A copy, so that a sanitizer sees a look past the end.
      const std::vector<char> bytes(file.begin() + offset, file.begin() + end);
      const auto result = splitter.split({bytes.data(), bytes.size()}, carry, flush, "");
      for (const Entry& entry : splitter.entries()) reading.messages.emplace_back(entry.text);
      offset += result.consumed;
      carry = result.carry;
      reading.splits += result.splits;
      more = result.is_full;
    }
    const std::size_t held = file.substr(offset, end - offset).find_last_not_of('\0') + 1;
    reading.max_held = std::max(reading.max_held, held);
  };
  std::size_t size = 0;
  for (const std::size_t step : steps) read_to(size = std::min(size + step, file.size()), Flush::nothing);
  read_to(file.size(), Flush::everything);
  return reading;
}

/// One of many rules with small limits, for files made of 'a', 'b', spaces, line ends and NULs.
inline LineRules rules_numbered(std::uint16_t number) {
  const auto pick = [&](unsigned choices) { return std::exchange(number, number / choices) % choices; };
  LineRules rules;
  rules.encoding = std::array{"", "", "utf-16le", "utf-16be", "utf-32le", "latin1", "shift_jis"}[pick(7)];
  rules.max_bytes = LineRules::min_max_bytes + 3 * pick(8);
  if (pick(2)) rules.selector.include = {Pattern("a")};
  if (pick(2)) rules.selector.exclude = {Pattern("^b")};
  if (pick(3))
    rules.multiline = Multiline{Pattern("^ "), pick(2) == 1, Multiline::Match(pick(2)), 1 + pick(4)};
  using enum LineTerminator;
  rules.terminator =
      std::array{automatic, automatic, carriage_return, carriage_return_line_feed, nul}[pick(5)];
  return rules;
}

}  // namespace scribed::tail
