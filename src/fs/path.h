#pragma once

// Boost.Filesystem is slow to compile, so include this in source files only.

#include <boost/filesystem/path.hpp>
#include <string>
#include <string_view>

namespace scribed {

/// Use it for a path from the user. Boost takes the `//var` of `//var/log` for a host name, which Linux does
/// not.
boost::filesystem::path parse_path(std::string_view text);

/// The absolute path without `.`, `..` and repeated slashes. Symbolic links stay unresolved. The result ends
/// in a slash if `text` ends in a slash, `.` or `..`. It is part of stored keys, so it must never change.
std::string normalize_path(std::string_view text);

}  // namespace scribed
