#include "inputs/tail/rotation/naming.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "fs/path.h"
#include "inputs/tail/config/glob.h"

namespace scribed::tail {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view digits = "0123456789";
constexpr std::string_view separators = ".-_";
constexpr std::array archive_suffixes{".gz"sv,  ".zst"sv, ".zstd"sv, ".xz"sv,   ".lzma"sv,
                                      ".bz2"sv, ".lz4"sv, ".zip"sv,  ".gzip"sv, ".Z"sv};

bool is_digit(char character) { return digits.contains(character); }

bool matches_fully(std::string_view text, const RE2& pattern) {
  return RE2::FullMatch({text.data(), text.size()}, pattern);
}

/// How a `tag` such as `.1` or `-20240501` marks a rotated file; `position` applies unless it is in doubt.
NameMatch match_tag(std::string_view tag, NameMatch position) {
  static const RE2 counter(R"([-_.]\d{1,3})", RE2::Latin1);
  static const RE2 numbers(R"([-_.]\d\d[-_.:TZ\d]{4,})", RE2::Latin1);
  // A year, a short date or Unix time, as opposed to a port or a process id.
  static const RE2 date(R"(.*(\D20\d\d(\D|$|[01]\d)|\d\d\D\d\d\D\d\d|\D[12]\d{9}).*)", RE2::Latin1);
  if (matches_fully(tag, counter)) return tag.starts_with('.') ? position : NameMatch::ambiguous;
  return matches_fully(tag, numbers) && matches_fully(tag, date) ? position : NameMatch::none;
}

std::string quote(std::string_view text) {
  std::string regex;
  for (const char character : text) regex += fmt::format("\\x{:02x}", static_cast<unsigned char>(character));
  return regex;
}

/// A regex for `text` with any numbers in place of its own. With `keeps_width`, a number stands only for
/// those that have up to one digit more or less, or both have at most three, so that a port is no counter or
/// date.
std::string generalize_numbers(std::string_view text, bool keeps_width) {
  std::string regex;
  while (!text.empty()) {
    const std::size_t width = std::min(text.find_first_not_of(digits), text.size());
    if (width == 0) {
      regex += quote(text.substr(0, 1));
    } else if (keeps_width) {
      regex += fmt::format("\\d{{{},{}}}", width <= 3 ? 1 : width - 1, std::max<std::size_t>(width + 1, 3));
    } else {
      regex += "\\d+";
    }
    text.remove_prefix(std::max<std::size_t>(width, 1));
  }
  return regex;
}

std::vector<std::string> split_path(std::string_view path) {
  std::vector<std::string> components;
  for (const boost::filesystem::path& component : parse_path(path).relative_path())
    components.push_back(component.string());
  return components;
}

/// `regex` matches what follows `prefix`.
NamingScheme::Component make_component(std::string_view prefix, const std::string& regex, bool is_file_name) {
  std::string suffixes;
  for (const std::string_view suffix : archive_suffixes) suffixes += quote(suffix) + '|';
  const std::string suffix_regex = is_file_name ? fmt::format(R"(({})(\d*\.tmp)?)", suffixes) : "";
  return {std::string(prefix),
          Pattern::compile_latin1(fmt::format("(?s)^{}{}{}$", quote(prefix), regex, suffix_regex))};
}

}  // namespace

std::string_view strip_archive_suffix(std::string_view path) {
  for (const std::string_view suffix : archive_suffixes) {
    if (path.ends_with(suffix)) return path.substr(0, path.size() - suffix.size());
  }
  return path;
}

std::string_view strip_suffixes(std::string_view path) {
  return strip_archive_suffix(has_temporary_suffix(path) ? path.substr(0, path.rfind('.')) : path);
}

std::string_view get_stem(std::string_view file_name) {
  const std::size_t dot = file_name.rfind('.');
  return dot == 0 ? file_name : file_name.substr(0, dot);
}

NameMatch match_rotated_name(std::string_view log_name, std::string_view file_name) {
  std::string_view name = strip_suffixes(file_name);
  if (name == log_name) return name == file_name ? NameMatch::none : NameMatch::appended;
  if (name.starts_with(log_name)) return match_tag(name.substr(log_name.size()), NameMatch::appended);
  const std::string_view stem = get_stem(log_name);
  const std::string_view extension = log_name.substr(stem.size());
  if (!name.starts_with(stem)) return NameMatch::none;
  name.remove_prefix(stem.size());
  // Logback puts a number before `.tmp`.
  if (has_temporary_suffix(file_name)) name = name.substr(0, name.find_last_not_of(digits) + 1);
  if (name.ends_with(extension)) name.remove_suffix(extension.size());
  return match_tag(name, NameMatch::inserted);
}

std::vector<std::string> get_original_names(std::string_view file_name) {
  // rsync hides its temporary copy.
  const std::string_view name = file_name.substr(file_name.starts_with('.') ? 1 : 0);
  const std::string_view uncompressed = strip_suffixes(name);
  const std::string_view extension = uncompressed.substr(get_stem(uncompressed).size());
  std::vector<std::string> names;
  for (std::size_t end = 0; (end = name.find_first_of(separators, end + 1)) != npos;) {
    names.emplace_back(name.substr(0, end));
    if (!extension.empty() && end + extension.size() < uncompressed.size())
      names.push_back(std::string(name.substr(0, end)).append(extension));
  }
  return names;
}

std::string get_timestamp(std::string_view file_name) {
  static const RE2 timestamp(
      R"((?:^|\D)(20\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?:[-_T]?[0-2]\d(?:[-_:]?[0-5]\d){1,2})?))", RE2::Latin1);
  std::string result;
  re2::StringPiece rest(file_name.data(), file_name.size());
  for (std::string match; RE2::FindAndConsume(&rest, timestamp, &match);) result += match;
  std::erase_if(result, [](char character) { return !is_digit(character); });
  return result;
}

std::int64_t get_counter(std::string_view file_name) {
  std::string_view name = strip_suffixes(file_name);
  name = name.substr(0, name.find_last_of(digits) + 1);
  name.remove_prefix(name.find_last_not_of(digits) + 1);
  std::int64_t counter = 0;
  std::from_chars(name.begin(), name.end(), counter);
  return counter;
}

NamingScheme NamingScheme::from_rotated_path(const std::string& home, const std::string& rotated_path) {
  const std::vector<std::string> home_names = split_path(home);
  const std::vector<std::string> names = split_path(strip_archive_suffix(rotated_path));
  const std::string_view stem = get_stem(home_names.back());
  NamingScheme scheme;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const std::string_view name = names[index];
    const bool is_file_name = index + 1 == names.size();
    const std::string_view fixed_name =
        name.starts_with(home_names.back()) ? std::string_view(home_names.back()) : stem;
    const std::size_t stem_index = is_file_name ? name.find(fixed_name) : npos;
    const std::string_view before = name.substr(0, stem_index);
    const std::string_view after = stem_index == npos ? "" : name.substr(stem_index + fixed_name.size());
    const bool has_number = std::ranges::any_of(before, is_digit) || std::ranges::any_of(after, is_digit);
    // A numbered directory such as `app2` may be another log's, so only one that is named by a date varies.
    if (!is_file_name && (std::ranges::contains(home_names, name) || !has_number ||
                          name.find_first_not_of("0123456789.-_") != npos)) {
      scheme.components_.push_back({std::string(name), std::nullopt});
      continue;
    }
    if (has_number && !has_temporary_suffix(name)) scheme.variability_ = Variability::numbers;
    const std::string_view prefix = stem_index == 0 ? name.substr(0, fixed_name.size()) : "";
    const std::string regex =
        generalize_numbers(before, true) + (stem_index == 0 || stem_index == npos ? "" : quote(fixed_name));
    scheme.components_.push_back(
        make_component(prefix, regex + generalize_numbers(after, true), is_file_name));
  }
  return scheme;
}

std::optional<NamingScheme> NamingScheme::from_link_targets(const std::string& first,
                                                            const std::string& second) {
  const std::vector<std::string> names = split_path(first);
  const std::vector<std::string> other_names = split_path(second);
  if (names.size() != other_names.size()) return std::nullopt;
  NamingScheme scheme;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const std::string_view name = names[index];
    const std::string_view other = other_names[index];
    const bool is_file_name = index + 1 == names.size();
    if (name == other) {
      scheme.components_.push_back(is_file_name ? make_component(name, "", true)
                                                : Component{std::string(name), {}});
      continue;
    }
    // What varies starts and ends at separators.
    const std::size_t common_size = std::ranges::mismatch(name, other).in1 - name.begin();
    const std::string_view prefix = name.substr(0, name.substr(0, common_size).find_last_of(separators) + 1);
    std::string regex = generalize_numbers(name.substr(prefix.size()), false);
    const bool differs_in_numbers = regex == generalize_numbers(other.substr(prefix.size()), false);
    if (!differs_in_numbers) {
      const std::string_view extension = name.substr(get_stem(name).size());
      regex = ".*" + (other.ends_with(extension) ? quote(extension) : "");
    }
    scheme.variability_ =
        std::max(scheme.variability_, differs_in_numbers ? Variability::numbers : Variability::text);
    scheme.components_.push_back(make_component(prefix, regex, is_file_name));
  }
  return scheme;
}

bool NamingScheme::matches(const std::string& path) const {
  return std::ranges::equal(components_, split_path(path), &Component::matches);
}

}  // namespace scribed::tail
