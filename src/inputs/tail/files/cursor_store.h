#pragma once

#include <set>
#include <vector>

#include "api/input.h"
#include "inputs/tail/config/tail_options.h"
#include "inputs/tail/files/cursor.h"

namespace scribed::tail {

/// The cursors of one input in the journal: `tail/SCOPE/INODE.BIRTH.DEVICE`, and `tail/SCOPE/` with the
/// time of its last start, once it has made its first scan.
class CursorStore {
 public:
  struct LoadResult {
    std::vector<Cursor> cursors;
    /// Those in format version 1, whose `verified` is only a lower bound.
    std::set<Identity> version1_ids;
    bool is_first_start = true;
    /// When the input last started, unless that was as version 0.1.0.
    std::optional<WallTime> last_start_time;
  };

  CursorStore(const TailOptions& options, Inlet& inlet) : options_(options), inlet_(inlet) {}

  /// Also takes over the cursors that inputs of an earlier config have for this input's files. Throws Error
  /// if one has an unknown format version.
  LoadResult load();

  /// These take effect together, in order, at the next commit().
  void save(const Cursor& cursor) { pending_.push_back(make_change(cursor)); }
  void erase(const Identity& id);
  void record_start(WallTime time);
  /// Nothing if there are no changes.
  std::optional<Receipt> commit();

  /// For a submission with messages, which must not overtake uncommitted changes.
  StateChange make_change(const Cursor& cursor) const;

 private:
  const TailOptions& options_;
  Inlet& inlet_;
  std::vector<StateChange> pending_;
};

}  // namespace scribed::tail
