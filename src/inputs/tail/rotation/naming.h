#pragma once

// What file names say about rotation. Content and timestamps identify a generation that has been seen before;
// names only narrow down which unknown files may be generations that were never seen.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "inputs/tail/lines/line_splitter.h"

namespace scribed::tail {

/// `path` without a final `.gz`, `.zst` or other compression suffix.
std::string_view strip_archive_suffix(std::string_view path);
inline bool has_archive_suffix(std::string_view path) {
  return strip_archive_suffix(path).size() < path.size();
}
/// Rotators give this suffix to a file that they are about to compress or copy, or have not finished.
inline bool has_temporary_suffix(std::string_view path) { return path.ends_with(".tmp"); }
/// `path` without a temporary suffix and a compression suffix.
std::string_view strip_suffixes(std::string_view path);

/// A file name without its last extension.
std::string_view get_stem(std::string_view file_name);

/// How a file name is derived from a log's, in ascending order of the likelihood that it is a rotated file's.
enum class NameMatch {
  none,
  ambiguous,  // `app-2.log` or `app.log_2`, which is as likely to be another instance's log
  inserted,   // `app.2.log` or `app-2024-05-01.log`
  appended,   // `app.log.2` or `app.log-20240501`
};
NameMatch match_rotated_name(std::string_view log_name, std::string_view file_name);

/// The names of the logs that `file_name` may be a rotated file or a temporary copy of.
std::vector<std::string> get_original_names(std::string_view file_name);

/// The digits of the year-first timestamps in `file_name`, which sort by time. Empty if there are none.
std::string get_timestamp(std::string_view file_name);
/// The last number in `file_name`, or 0.
std::int64_t get_counter(std::string_view file_name);

/// The paths that differ from an example only in their numbers and compression suffix.
class NamingScheme {
 public:
  struct Component {
    /// All matching names start with it.
    std::string prefix;
    /// Nothing if only `prefix` itself matches.
    std::optional<Pattern> pattern;

    bool matches(std::string_view name) const { return pattern ? pattern->occurs_in(name) : name == prefix; }
  };

  /// The numbers in the directory and stem of `home` stay fixed, since they distinguish it from other logs.
  static NamingScheme from_rotated_path(const std::string& home, const std::string& rotated_path);
  /// Whatever differs between two targets of a link varies. Nothing if their depths differ.
  static std::optional<NamingScheme> from_link_targets(const std::string& first, const std::string& second);

  bool matches(const std::string& path) const;
  const std::vector<Component>& get_components() const { return components_; }
  /// Whether a number varies, so that the scheme can name several generations.
  bool is_numbered() const { return variability_ == Variability::numbers; }

 private:
  enum class Variability { none, numbers, text };

  std::vector<Component> components_;
  Variability variability_ = Variability::none;
};

}  // namespace scribed::tail
