#pragma once

// Makes damage to the journal and to spools visible: in the `bytes lost` counter, the log and the status.

#include "api/environment.h"

namespace scribed {

/// Ends the name of a damaged file that is kept for the operator.
inline constexpr std::string_view kept_file_suffix = ".kept_aside";

/// Counts `byte_count` under `category`, or overall if that is empty, and shows WARNING for an hour.
void report_lost_bytes(Environment& env, std::string_view category, std::uint64_t byte_count,
                       const std::string& path, std::string_view cause);

/// Counts `byte_count` in the same way, renames `path`, and shows WARNING until the file is removed.
void keep_damaged_file(Environment& env, std::string_view category, std::uint64_t byte_count,
                       const std::string& path);

/// Shows WARNING until `path`, which keep_damaged_file() has produced, is removed.
void report_kept_file(Environment& env, const std::string& path);

}  // namespace scribed
