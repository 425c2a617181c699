#pragma once

// A *log* is a name that a glob matches, and its *generations* are the files that have had that name in turn.
// Whenever the disk contradicts a log's cursors, the log is *resolved*. The same steps run after an event and
// after downtime:
//
// 1. Each generation that has left its file is located by inode, or else by fingerprint, in a file of any
// name,
//    compressed or not.
// 2. Files that were created after the latest generation was last seen at home, and that are named like its
// new file,
//    are generations that were never seen.
// 3. A new file at home becomes the latest generation.
// 4. Unread bytes that have not been located are counted as lost.
//
// A rotation may be in progress meanwhile. So a resolution takes effect only if two listings agree, and all
// of its cursors are committed in one record.

#include "inputs/tail/rotation/planner.h"

namespace scribed::tail {

class Resolver {
 public:
  explicit Resolver(Context& context) : context_(context) {}

  /// Resolves the logs that are due. Returns paths whose files have lost their cursors, and may be new logs.
  std::vector<std::string> resolve_due_logs();
  TimePoint get_due_time() const {
    return std::max(earliest_pass_, context_.files.get_next_resolution_time());
  }

 private:
  enum class Outcome { resolved, stale, searching, failed };

  /// Runs `step`, and schedules the next attempt unless it returns Outcome::resolved.
  Outcome run_step(TailedLog& log, const std::function<Outcome()>& step);
  Snapshot take_snapshot(TailedLog& log, CandidateSearch& search);
  void update_location(Generation& file);
  Outcome resolve(TailedLog& log, const Snapshot& snapshot, CandidateSearch& search);
  bool is_home_unchanged(const TailedLog& log, const Snapshot& snapshot) const;
  /// Holds the log's current file while it may be a copy that another log is about to claim.
  void update_hold(TailedLog& log);

  Context& context_;
  TimePoint earliest_pass_{};
  std::vector<std::string> released_paths_;
};

/// The logs that `home` may be a rotated file or a temporary copy of.
std::vector<TailedLog*> find_original_logs(const FileTable& files, const std::string& home);

}  // namespace scribed::tail
