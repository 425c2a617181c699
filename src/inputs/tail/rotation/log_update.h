#pragma once

#include "inputs/tail/rotation/planner.h"

namespace scribed::tail {

/// Applies the result of one resolution to a log's generations and their cursors.
class LogUpdate {
 public:
  LogUpdate(Context& context, TailedLog& log, const Snapshot& snapshot)
      : context_(context), log_(log), snapshot_(snapshot) {}

  /// For a log without generations. Throws Error or StaleListing before it changes anything.
  void add_first_generation(CandidateSearch& search);

  /// For any other log. Returns the paths, other than its home, whose files have lost their cursors.
  std::vector<std::string> apply(RotationPlan plan);

 private:
  /// What is left in memory of a generation whose end has been destroyed.
  struct Remainder {
    std::string bytes;
    Carry carry = Carry::nothing;
  };

  void add_preceding_file(CandidateSearch& search);
  /// Nothing if the generation stays in its open file.
  std::optional<Cursor> relocate_cursor(RotationPlan::Relocation& relocation, bool has_successor);
  void abandon_generation(Generation& file, const RotationPlan& plan, bool has_successor);
  /// Keeps what is pending in `file` for its successor, and counts the rest of its unread bytes as lost.
  std::uint64_t salvage_remainder(Generation& file, bool has_successor);
  Generation& add_generation(const Candidate& candidate, Role role);
  Generation& add_file(Cursor cursor);
  void remove_expired_archives();

  Context& context_;
  TailedLog& log_;
  const Snapshot& snapshot_;
  /// The cursor of the latest generation before the update.
  Cursor previous_;
  std::uint64_t next_generation_ = 1;
  Remainder remainder_;
  std::vector<std::string> released_paths_;
};

}  // namespace scribed::tail
