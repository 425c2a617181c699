#pragma once

#include "inputs/tail/reading/batch_reader.h"

namespace scribed::tail {

/// Decides when each generation is read: in order within a log, with back-off while its queue is full, and
/// with the timeouts that end a partial line or an open group.
class FileReader {
 public:
  explicit FileReader(Context& context)
      : context_(context), options_(context.options), batch_reader_(context) {}

  /// Gives `file` one turn and schedules its next, or requests the resolution of its log.
  void run_turn(Generation& file);

 private:
  void read_or_wait(Generation& file, TimePoint now);
  void update_status(Generation& file, TimePoint now) const;
  /// False if the log has to be resolved first.
  bool update_preview(Generation& file);
  Flush choose_flush(const Generation& file, TimePoint now) const;

  /// `never` while an earlier generation is catching up.
  TimePoint get_earliest_read_time(const Generation& file, TimePoint now);
  bool acquire_decompressor(const Generation& file, TimePoint now);
  /// For a turn without a read: detects a truncation, and records how much is unread.
  void wait_until(Generation& file, TimePoint time, TimePoint now);
  void save_known_size(Generation& file, TimePoint now);

  /// These apply once a file has been read to its end.
  void handle_end(Generation& file, TimePoint now);
  void hand_over_pending(Generation& file, Generation& successor);
  void finish_archive(Generation& file, std::string_view error);
  void stop_catching_up(Generation& file);
  void mark_complete(Generation& file);
  void schedule_idle(Generation& file, TimePoint now);

  Context& context_;
  const TailOptions& options_;
  BatchReader batch_reader_;
};

}  // namespace scribed::tail
