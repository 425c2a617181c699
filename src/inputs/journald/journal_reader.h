#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "api/metadata.h"

struct sd_journal;

namespace scribed::journald {

/// Reads systemd's journal through libsystemd, on the thread that created it. Its methods throw Error.
class JournalReader {
 public:
  /// An empty `directory` is the system's journal, and no `units` are all. It starts at the oldest entry.
  JournalReader(const std::string& directory, std::span<const std::string> units);

  /// Positions it after the entry of `cursor`. False if that entry is not in the journal; the next entry is
  /// then the first that is later.
  bool seek_after(const std::string& cursor);

  /// Moves to the next entry. False at the end.
  bool advance();
  /// Returns when the journal has changed, or after `timeout`.
  void wait_for_change(Duration timeout);
  /// Opens new journal files and closes deleted ones, without waiting.
  void process_changes();
  bool has_files() const;

  // Of the current entry.
  std::string get_cursor() const;
  Timestamp get_time() const;
  /// Replaces `fields`, with copies in `arena`. False if some are unreadable.
  bool read_fields(Arena& arena, std::vector<Attribute>& fields) const;

 private:
  void add_match(const std::string& match);
  int check_result(int result, std::string_view action) const;

  std::string name_;
  std::unique_ptr<sd_journal, void (*)(sd_journal*)> journal_;
  /// seek_after() has moved to an entry that advance() has yet to report.
  bool is_ahead_ = false;
};

}  // namespace scribed::journald
