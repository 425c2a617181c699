#include "inputs/tail/config/glob.h"

#include <fnmatch.h>

#include <algorithm>

#include <boost/filesystem/operations.hpp>
#include "util/error.h"

#include "fs/path.h"

namespace scribed::tail {
namespace {

namespace fs = boost::filesystem;

constexpr std::size_t max_expansion_count = 1024;

/// The offsets of the opening brace, commas and closing brace of the first group to close. Empty if none
/// does.
std::vector<std::size_t> find_brace_group(std::string_view pattern) {
  std::vector<std::vector<std::size_t>> open_groups;
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    if (pattern[index] == '\\') {
      ++index;
    } else if (pattern[index] == '{') {
      open_groups.push_back({index});
    } else if (!open_groups.empty() && (pattern[index] == ',' || pattern[index] == '}')) {
      open_groups.back().push_back(index);
      if (pattern[index] == ',') continue;
      if (open_groups.back().size() > 2) return open_groups.back();
      open_groups.pop_back();
    }
  }
  return {};
}

}  // namespace

std::vector<std::string> expand_braces(const std::string& pattern) {
  std::vector<std::string> patterns{pattern};
  for (std::size_t index = 0; index < patterns.size();) {
    const std::string text = patterns[index];
    const std::vector<std::size_t> delimiters = find_brace_group(text);
    if (delimiters.empty()) {
      ++index;
      continue;
    }
    auto next = patterns.erase(patterns.begin() + index);
    for (std::size_t end = 1; end < delimiters.size(); ++end) {
      const std::size_t start = delimiters[end - 1] + 1;
      std::string expanded = text.substr(0, delimiters.front()) +
                             text.substr(start, delimiters[end] - start) + text.substr(delimiters.back() + 1);
      if (!std::ranges::contains(patterns, expanded)) next = patterns.insert(next, std::move(expanded)) + 1;
    }
    if (patterns.size() > max_expansion_count)
      throw Error("the braces in {} expand to more than {} globs", pattern, max_expansion_count);
  }
  return patterns;
}

std::string get_directory(std::string_view path) {
  return std::string(path.substr(0, std::max<std::size_t>(path.rfind('/'), 1)));
}

std::string_view get_file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string real_path(const std::string& path) {
  const fs::path absolute = fs::absolute(parse_path(path));
  boost::system::error_code error;
  const fs::path real = fs::weakly_canonical(absolute, error);
  return get_directory(normalize_path((error ? absolute : real).string() + '/'));
}

bool Glob::Part::matches(const std::string& name) const {
  return is_literal ? name == text : fnmatch(text.c_str(), name.c_str(), 0) == 0;
}

Glob::Glob(const std::string& pattern) {
  if (!pattern.starts_with('/')) add_literal(fs::current_path());
  for (const fs::path& component : parse_path(pattern).relative_path()) {
    const std::string& name = component.string();
    if (name == "..") {
      if (!parts_.empty()) parts_.pop_back();
    } else if (!name.empty() && name != ".") {
      parts_.push_back({name, name.find_first_of("*?[\\") == std::string::npos});
    }
  }
  if (parts_.empty() || parts_.back().is_any_depth()) parts_.push_back({"*", false});
}

bool Glob::leads_through(const std::string& directory) const {
  const std::vector<bool> reached = follow(directory);
  return std::find(reached.begin(), reached.end() - 1, true) != reached.end() - 1;
}

Glob Glob::resolved() const {
  fs::path root = "/";
  auto rest = parts_.begin();
  for (; rest->is_literal && rest + 1 != parts_.end(); ++rest) root /= rest->text;
  Glob glob = *this;
  glob.parts_.clear();
  glob.add_literal(real_path(root.string()));
  glob.parts_.insert(glob.parts_.end(), rest, parts_.end());
  return glob;
}

std::vector<bool> Glob::follow(const fs::path& path) const {
  std::vector<bool> reached(parts_.size() + 1);
  const auto reach = [&](std::size_t count) {
    for (reached[count] = true; count < parts_.size() && parts_[count].is_any_depth();)
      reached[++count] = true;
  };
  reach(0);
  for (const fs::path& name : path.relative_path()) {
    reached.back() = false;
    for (std::size_t i = parts_.size(); i-- > 0;) {
      if (!reached[i]) continue;
      reached[i] = false;
      if (parts_[i].matches(name.native())) reach(parts_[i].is_any_depth() ? i : i + 1);
    }
  }
  return reached;
}

void Glob::add_literal(const fs::path& directory) {
  for (const fs::path& name : directory.relative_path()) parts_.push_back({name.string(), true});
}

}  // namespace scribed::tail
