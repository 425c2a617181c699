#include "inputs/tail/discovery/directory_walk.h"
#include <boost/filesystem/operations.hpp>

namespace scribed::tail {
namespace {

struct Walk {
  Context& context;
  Watcher& watcher;
  std::set<std::string> found{};

  void descend(const std::string& directory, std::span<const Glob::Part> parts) {
    boost::system::error_code error;
    const bool may_be_directory =
        boost::filesystem::is_directory(directory, error) || error == boost::system::errc::permission_denied;
    if (context.stop.stop_requested()) throw Interrupted();
    if (!may_be_directory) return;
    if (parts.size() == 1) {
      found.insert(directory);
      return;
    }
    watcher.watch(directory, Watcher::Interest::names);
    const Glob::Part& part = parts.front();
    if (part.is_literal) return descend(join_path(directory, part.text), parts.subspan(1));
    if (part.is_any_depth()) descend(directory, parts.subspan(1));
    for (const DirectoryEntry& entry : list_directory_or_report(directory, context.health)) {
      if (!entry.may_be_directory || !part.matches(entry.name)) continue;
      const std::string child = join_path(directory, entry.name);
      const std::optional<Pattern>& excluded = context.options.source.files.excluded;
      if (excluded && excluded->occurs_in_start(child + '/')) continue;
      if (!part.is_any_depth()) {
        descend(child, parts.subspan(1));
      } else if (!boost::filesystem::is_symlink(child, error)) {  // links could form a cycle
        descend(child, parts);
      }
    }
  }
};

}  // namespace

std::set<std::string> find_directories(Context& context, Watcher& watcher) {
  Walk walk{context, watcher};
  for (const Glob& glob : context.options.source.files.paths) walk.descend("/", glob.parts());
  return std::move(walk.found);
}

std::vector<DirectoryEntry> list_directory_or_report(const std::string& directory, FileHealth& health) {
  try {
    std::vector<DirectoryEntry> entries = list_directory(directory);
    health.clear_error(directory);
    return entries;
  } catch (const Error& error) {
    health.raise_error(directory, error.what());
    return {};
  }
}

}  // namespace scribed::tail
