#include "config/diagnostics.h"

#include <fmt/core.h>

#include <algorithm>

#include "util/text.h"

namespace scribed {

SourceMap::Location SourceMap::find_location(int line) const {
  const auto& [line_offset, path] = *std::prev(paths_.lower_bound(std::max(line, 1)));
  return {path, line - line_offset};
}

std::string SourceMap::describe_line(int line) const {
  const Location location = find_location(line);
  return location.line == line ? fmt::format("line {}", line)
                               : fmt::format("line {} of {}", location.line, location.path);
}

bool Diagnostics::failed() const { return std::ranges::any_of(problems_, &Problem::is_error); }

std::string Diagnostics::format(const Problem& problem) const {
  const auto [path, line] = sources_.find_location(problem.line);
  return printable(fmt::format("{}{}: {}: {}", path, line > 0 ? fmt::format(":{}", line) : "",
                               problem.is_error ? "error" : "warning", problem.text));
}

}  // namespace scribed
