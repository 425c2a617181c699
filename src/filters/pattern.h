#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace scribed {

/// The bytes from `start` up to `end` of a text.
struct TextRange {
  std::size_t start = 0;
  std::size_t end = 0;

  auto operator<=>(const TextRange&) const = default;
};

/// An RE2 regular expression. Texts are UTF-8, in which an invalid byte counts as one control character, so
/// that `.` and `\S` match it. Thread-safe.
class Pattern {
 public:
  /// Throws Error if it is malformed.
  explicit Pattern(const std::string& text);
  /// Like the constructor, but the pattern and its texts are bytes rather than UTF-8.
  static Pattern compile_latin1(const std::string& text);

  bool occurs_in(std::string_view text) const;
  /// Whether it occurs in a longer text that starts with `start`, without needing the rest.
  bool occurs_in_start(std::string_view start) const;

  /// Appends a range for each match: that of the first group, or else of the whole match. Empty ones are left
  /// out.
  void find_ranges(std::string_view text, std::vector<TextRange>& ranges) const;

 private:
  explicit Pattern(std::shared_ptr<const re2::RE2> compiled);

  /// `text`, or a copy in `storage` with its invalid bytes replaced.
  std::string_view make_matchable(std::string_view text, std::string& storage) const;

  std::shared_ptr<const re2::RE2> compiled_;
  /// Every match starts with this. Searching for it costs a fraction of a call to RE2.
  std::string literal_prefix_;
};

/// Keeps a text if one of `include` occurs in it, or that is empty, and none of `exclude` does.
struct TextSelector {
  std::vector<Pattern> include{};
  std::vector<Pattern> exclude{};

  bool keeps(std::string_view text) const;
};

}  // namespace scribed
