#pragma once

#include <map>

#include "inputs/tail/context.h"
#include "inputs/tail/discovery/watcher.h"

namespace scribed::tail {

/// Compares the file table with the disk. It adds a log for each new name that a glob matches, wakes the
/// files that have changed, and requests the resolution of logs whose files have moved. Methods throw
/// Interrupted.
class Scanner {
 public:
  Scanner(Context& context, Watcher& watcher) : context_(context), watcher_(watcher) {}

  /// Throws Error if a cursor has an unknown format version.
  void load_cursors();
  /// Examines all files.
  void scan();
  /// Call it once the logs of the first scan have been resolved.
  void finish_first_scan();

  /// Examines the files in `changes`, and scans if that is due.
  void update(const Watcher::Changes& changes);
  TimePoint get_due_time() const { return next_scan_; }

  enum class Trigger { scan, event };
  void examine(const std::string& path, Trigger trigger = Trigger::scan);

 private:
  void examine_or_throw(const std::string& path, Trigger trigger);
  void examine_tracked_file(Generation& file, const FileStatus& status, WallTime time, Trigger trigger);
  /// `name` is what a glob has matched, or empty.
  void examine_new_file(const std::string& found_path, const FileStatus& status, const std::string& name);
  void follow_link(const std::string& link);
  std::string get_matched_name(const std::string& path) const;
  bool changes_directories(const std::string& path) const;
  void add_missed_archive(const std::string& path);
  void expire_missing_files();

  Context& context_;
  Watcher& watcher_;

  std::map<std::string, std::string> links_by_target_;
  std::map<std::string, std::string> targets_by_link_;
  TimePoint next_scan_{};
  TimePoint earliest_scan_{};
  std::set<FileStatus::Kind> skipped_kinds_;

  /// These apply until finish_first_scan().
  bool is_first_start_ = false;
  /// The input is known to have been running at this time.
  std::optional<WallTime> last_run_time_;
  std::vector<std::string> missed_archives_;
};

}  // namespace scribed::tail
