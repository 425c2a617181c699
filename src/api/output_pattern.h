#pragma once

// The Output of a file store whose path has placeholders is a pattern: its directory and base hold wildcards.
// These are control characters, which file_name_for() never lets through, so no sender's text can be one.

#include <string>
#include <string_view>
#include <vector>

#include "api/store.h"

namespace scribed {

/// Matches one or more characters within a path component.
inline constexpr std::string_view any_value = "\x01";
/// Matches YYYY-MM-DD. Each \x02 matches a digit.
inline constexpr std::string_view any_date = "\x02\x02\x02\x02-\x02\x02-\x02\x02";

bool has_wildcard(std::string_view text);
inline bool is_pattern(const Output& output) {
  return has_wildcard(output.directory) || has_wildcard(output.base);
}

/// Whether some text matches both patterns. Either may be without wildcards.
bool can_overlap(std::string_view first, std::string_view second);

/// A text that matches `pattern`, with `value` for each `any_value`. The default suits messages.
std::string fill_wildcards(std::string_view pattern, std::string_view value = "*");

/// The outputs that match `pattern` and have a numbered file on disk, sorted by path. For an Output without
/// wildcards that is itself, or nothing. Unreadable directories are skipped, and logged at debug level.
std::vector<Output> find_matching_outputs(FileSystem& files, Log& log, const Output& pattern);

}  // namespace scribed
