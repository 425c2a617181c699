#pragma once

#include <optional>
#include <string>
#include <vector>

#include "inputs/tail/files/cursor.h"
#include "inputs/tail/files/nul_gaps.h"

namespace scribed::tail {

struct TailedLog;

/// Where the content of a generation is.
enum class Location {
  at_path,      // in the file at `cursor.path`
  unlinked,     // in a deleted file that is still open
  displaced,    // the file has left `cursor.path`, and the resolver has yet to search for it
  overwritten,  // the file has other content now, and the resolver has yet to search for a copy
  missing,      // the search has failed; the cursor is kept for a while in case the file returns
};

enum class Phase {
  held,         // it may be an unfinished copy of another file, and is not read
  catching_up,  // later generations wait for it
  following,    // it has been read to its end; what is appended is read in no order with later generations
};

/// What the unconsumed bytes at the end of a file end with.
enum class Pending { nothing, open_group, partial_line };

/// One file of a log, and the state of reading it.
struct Generation {
  Cursor cursor;
  TailedLog* log = nullptr;

  // Changed only through FileTable.
  std::optional<ContentReader> content{};
  Location location = Location::at_path;
  TimePoint due = never;
  /// When it stopped being its log's current file, or its location became `missing`.
  TimePoint retired_at{};

  Phase phase = Phase::catching_up;
  /// The status at the last turn, and when it or the content last changed.
  std::optional<FileStatus> status{};
  TimePoint changed_at{};
  /// The status when the content was last searched for a preview.
  std::optional<FileStatus> previewed_status{};

  /// The `known_size` in the journal, and when it may be updated without messages.
  std::uint64_t saved_known_size = 0;
  TimePoint next_save{};

  /// While its queue is full: the current delay, the next attempt, and the first refusal.
  Duration backoff{};
  TimePoint retry_at{};
  TimePoint refused_since = never;

  /// Set while it has been read to the end that `status` shows, to the flush mode of that read.
  std::optional<Flush> flushed{};
  /// Where that read ended, and what it left unconsumed.
  std::uint64_t end_offset = 0;
  Pending pending = Pending::nothing;
  /// The pending bytes, including the cursor's prefix, if they are few: a truncation would destroy them.
  std::string pending_bytes{};
  NulGapTracker nul_gaps{};

  bool is_readable() const {
    return (location == Location::at_path || location == Location::unlinked) && cursor.role != Role::complete;
  }
  /// Whether nothing has been sent from it, so that it may still turn out to be another log's rotated file.
  bool is_unread() const {
    return cursor.role == Role::matched && cursor.get_offset() == 0 && cursor.prefix.empty();
  }
  /// Whether it is the file that the log's writer appends to.
  bool is_current() const;
};

/// The files that have had one name in turn.
struct TailedLog {
  enum class State {
    unresolved,  // its generations may differ from the files on disk, and are not read
    resolved,
  };

  /// What the glob matched.
  std::string name;
  std::string category;

  // Changed only through FileTable.
  /// The path without links that `name` leads to now.
  std::string home{};
  /// Oldest first. Empty only while it is unresolved.
  std::vector<Generation*> generations{};
  State state = State::unresolved;
  TimePoint resolve_at = never;

  /// Files that a wide search has found for the resolution in progress; nothing before that search.
  std::optional<std::vector<std::string>> search_results{};
  /// For `tail_files`: the file that the log had at the first scan, which is read from its end.
  std::optional<FileStatus> preexisting_file{};
  /// Whether the resolution in progress follows a time in which the log was not watched.
  bool was_unwatched = false;
  /// Version 0.1.0 may have sent archives before this time without recording them.
  WallTime legacy_archive_limit{};

  Generation& get_latest() const { return *generations.back(); }
};

inline bool Generation::is_current() const {
  return location == Location::at_path && cursor.path == log->home && this == log->generations.back();
}

}  // namespace scribed::tail
