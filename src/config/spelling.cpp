#include "config/spelling.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace scribed {

std::size_t get_edit_distance(std::string_view a, std::string_view b) {
  // Rows i, i - 1 and i - 2 of the distance matrix.
  std::vector<std::size_t> row(b.size() + 1);
  std::vector<std::size_t> previous(row.size());
  std::vector<std::size_t> before_previous(row.size());
  std::ranges::iota(row, 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::swap(before_previous, previous);
    std::swap(previous, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], before_previous[j - 2] + 1);
    }
  }
  return row.back();
}

std::string suggestion(std::string_view word, std::span<const std::string> candidates) {
  word = word.substr(0, 64);
  std::size_t nearest = std::max<std::size_t>(3, word.size() / 3 + 1);
  std::string text;
  for (const std::string& candidate : candidates) {
    if (const std::size_t distance = get_edit_distance(word, candidate); distance < nearest) {
      nearest = distance;
      text = fmt::format("; did you mean '{}'?", candidate);
    }
  }
  return text;
}

}  // namespace scribed
