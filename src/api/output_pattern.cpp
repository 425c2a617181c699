#include "api/output_pattern.h"

#include <algorithm>
#include <optional>
#include <set>

namespace scribed {
namespace {

constexpr char value_wildcard = any_value.front();
constexpr char digit_wildcard = any_date.front();

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }

bool can_be_equal(char first, char second) {
  if (first == second) return true;
  if (first == value_wildcard || second == value_wildcard) return first != '/' && second != '/';
  return (first == digit_wildcard && is_decimal_digit(second)) ||
         (second == digit_wildcard && is_decimal_digit(first));
}

std::vector<std::string> list_if_readable(FileSystem& files, Log& log, const std::string& directory) {
  try {
    return files.list(directory.empty() ? "." : directory);
  } catch (const std::exception& error) {
    log.debug("{}", error.what());  // such as lost+found
    return {};
  }
}

void find_directories(FileSystem& files, Log& log, const std::string& parent, std::string_view pattern,
                      std::set<std::string>& found) {
  const std::size_t wildcard = std::min(pattern.find(value_wildcard), pattern.find(digit_wildcard));
  if (wildcard == std::string_view::npos) {
    found.insert(parent + std::string(pattern));
    return;
  }
  const std::size_t start = pattern.rfind('/', wildcard) + 1;  // 0 if there is no slash
  const std::size_t end = std::min(pattern.find('/', wildcard), pattern.size());
  const std::string directory = parent + std::string(pattern.substr(0, start));
  for (const std::string& name : list_if_readable(files, log, directory)) {
    if (!has_wildcard(name) && can_overlap(pattern.substr(start, end - start), name))
      find_directories(files, log, directory + name, pattern.substr(end), found);
  }
}

/// The BASE of BASE_00007 or BASE-2027-01-10_00007. Anything may follow the number.
std::optional<std::string_view> parse_base(std::string_view name, bool is_dated) {
  const std::size_t stem_end = name.rfind('_');
  if (stem_end == std::string_view::npos || stem_end + 1 == name.size() ||
      !is_decimal_digit(name[stem_end + 1]) || has_wildcard(name)) {
    return std::nullopt;
  }
  const std::string_view stem = name.substr(0, stem_end);
  if (!is_dated) return stem;
  if (stem.size() <= any_date.size()) return std::nullopt;
  const std::size_t base_end = stem.size() - any_date.size() - 1;
  if (stem[base_end] != '-' || !can_overlap(any_date, stem.substr(base_end + 1))) return std::nullopt;
  return stem.substr(0, base_end);
}

}  // namespace

bool has_wildcard(std::string_view text) {
  return text.contains(value_wildcard) || text.contains(digit_wildcard);
}

bool can_overlap(std::string_view first, std::string_view second) {
  // `current[j]` says whether one text can match both the first i characters of `first` and the first j of
  // `second`. A value wildcard that has matched a character may match more.
  std::vector<char> current(second.size() + 1);
  std::vector<char> next(second.size() + 1);
  current[0] = 1;
  for (std::size_t i = 0;; ++i) {
    std::ranges::fill(next, 0);
    for (std::size_t j = 0; j <= second.size(); ++j) {
      if (current[j] == 0) continue;
      const bool has_first = i < first.size();
      const bool has_second = j < second.size();
      if (has_first && has_second && can_be_equal(first[i], second[j])) next[j + 1] = 1;
      if (has_second && i > 0 && first[i - 1] == value_wildcard && second[j] != '/') current[j + 1] = 1;
      if (has_first && j > 0 && second[j - 1] == value_wildcard && first[i] != '/') next[j] = 1;
    }
    if (i == first.size()) return current.back() != 0;
    if (!std::ranges::contains(next, 1)) return false;
    std::swap(current, next);
  }
}

std::string fill_wildcards(std::string_view pattern, std::string_view value) {
  return replace_all(replace_all(std::string(pattern), any_date, "2000-01-01"), any_value, value);
}

std::vector<Output> find_matching_outputs(FileSystem& files, Log& log, const Output& pattern) {
  std::set<std::string> directories;
  find_directories(files, log, "", pattern.directory, directories);
  std::vector<Output> outputs;
  for (const std::string& directory : directories) {
    std::set<std::string> bases;
    for (const std::string& name : list_if_readable(files, log, directory)) {
      if (const auto base = parse_base(name, pattern.dated)) bases.emplace(*base);
    }
    for (const std::string& base : bases) {
      if (!can_overlap(pattern.base, base)) continue;
      Output& output = outputs.emplace_back(pattern);
      output.directory = directory;
      output.base = base;
    }
  }
  return outputs;
}

}  // namespace scribed
