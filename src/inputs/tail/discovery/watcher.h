#pragma once

#include <set>
#include <unordered_map>

#include "runtime/clock.h"
#include "telemetry/health.h"
#include "util/descriptor.h"

namespace scribed::tail {

/// Hints from inotify about which names to look at. Nothing is concluded from an event itself, so it does not
/// matter that events are merged, come late, or show only half of a rename.
class Watcher {
 public:
  struct Changes {
    std::set<std::string> written;
    /// Created, removed, renamed, or given other permissions.
    std::set<std::string> renamed;
    /// Events were lost, or a watched directory went away.
    bool needs_scan = false;
  };
  enum class Interest { names, names_and_writes };

  /// Throws only if no descriptor is left for interrupt().
  explicit Watcher(Health& health);

  /// Watches that are not asked for again between these two calls are dropped.
  void begin_scan();
  void end_scan();
  /// Call it before listing the directory, so that nothing falls between the two.
  void watch(const std::string& directory, Interest interest);

  bool watches(const std::string& directory) const { return directories_.contains(directory); }
  /// False while a limit of the kernel leaves a directory without a watch.
  bool is_complete() const { return health_.reason().empty(); }

  /// Returns at the first change, after `timeout`, or on interrupt().
  Changes wait(Duration timeout);
  /// Safe to call from any thread.
  void interrupt() const;

 private:
  void read_events(Changes& changes);

  Descriptor interruption_;
  Descriptor inotify_;
  /// Links can give one directory, and so one watch, several paths.
  std::unordered_map<int, std::set<std::string>> watches_;
  std::unordered_map<int, std::set<std::string>> earlier_watches_;
  std::set<std::string> directories_;
  bool has_failed_ = false;  // in this scan
  HealthCondition health_;
};

}  // namespace scribed::tail
