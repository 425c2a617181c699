#pragma once

#include "inputs/tail/context.h"
#include "inputs/tail/discovery/watcher.h"

namespace scribed::tail {

/// The directories in which the input's globs can match a file. All directories on the way to them are
/// watched, so that the creation of another is noticed. Throws Interrupted.
std::set<std::string> find_directories(Context& context, Watcher& watcher);

/// The entries of `directory`. If it cannot be listed, returns none and raises an error in `health`.
std::vector<DirectoryEntry> list_directory_or_report(const std::string& directory, FileHealth& health);

}  // namespace scribed::tail
