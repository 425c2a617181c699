#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace scribed {

/// Searches many lines at once for an RE2 pattern. `^` and `$` match at each line, and no match spans lines.
class LineMatcher {
 public:
  /// Throws Error if `pattern` is invalid.
  explicit LineMatcher(std::string pattern);
  ~LineMatcher();

  /// The index of the first match, or npos.
  std::size_t find_match(std::string_view text) const;

 private:
  std::string literal_;
  std::unique_ptr<re2::RE2> expression_;  // null if the pattern is a literal
};

}  // namespace scribed
