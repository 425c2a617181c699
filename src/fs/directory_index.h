#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "fs/file_system.h"
#include "runtime/clock.h"
#include "util/descriptor.h"

namespace scribed {

/// Finds the names with a prefix in a directory that many stores share, without a scan for each store.
///
/// The result is never stale. An index is a superset of its directory's names: inotify reports every added
/// name before the call that adds it returns, and a lookup confirms each candidate with lstat(2). inotify
/// does not report what other hosts do, so a directory on a network file system is scanned on every lookup.
///
/// Stores start and rotate in bursts, so all indexes are freed a few seconds after the first was created.
/// Safe to call from any thread. No call that can wait for a disk is made under the mutex.
class DirectoryIndex {
 public:
  /// Runs `task` after `delay`, unless the DirectoryIndex has been destroyed. Called from any thread.
  using PostDelayed = std::function<void(Duration delay, std::function<void()> task)>;

  explicit DirectoryIndex(PostDelayed post_delayed) : post_delayed_(std::move(post_delayed)) {}

  /// The names of `files.list(directory)` that start with `prefix`. `files` must be the local file system.
  std::vector<std::string> find_names(FileSystem& files, const std::string& directory,
                                      std::string_view prefix);

 private:
  enum class State {
    watched,   // `names` holds those added since the watch began; the next scan completes it
    complete,  // `names` holds every name of the directory, and perhaps some that were removed
  };

  struct Entry {
    FileId directory_id;
    State state = State::watched;
    std::set<std::string, std::less<>> names;
  };

  /// Does nothing if a limit is reached, or inotify would miss changes to `directory`.
  void add_watch(const std::string& directory);

  // These require `mutex_`.
  std::shared_ptr<Entry> find_entry(FileId directory_id);
  void read_events();
  void remove_entries();

  PostDelayed post_delayed_;
  std::mutex mutex_;
  Descriptor inotify_;                             // opened by the first add_watch()
  std::map<int, std::shared_ptr<Entry>> entries_;  // by watch descriptor
};

}  // namespace scribed
