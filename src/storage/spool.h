#pragma once

// Invariants:
// - Files are only appended to, and only by the Spool that made them, so no data follows a torn tail.
// - A file is synced before the next begins, so a power loss cuts the end of a spool and leaves no gap.
// - A file is removed only when it has been read to its end; one with damage is renamed instead.
// A spool may hold a message twice. Whoever it is replayed to skips by position.

#include <mutex>

#include "api/environment.h"
#include "runtime/sync_task.h"
#include "storage/shutdown_manifest.h"
#include "storage/spool_file.h"

namespace scribed {

struct SpoolOptions {
  std::string directory;
  std::string base;
  ScribeSpoolLayout layout{};
  std::uint64_t file_size = 64 * 1024 * 1024;
  std::uint64_t max_total_size = 0;  // 0 is no limit
  /// False for a spool that takes messages out of the journal, and so frees as much as it uses.
  bool leaves_journal_headroom = true;
};

/// Messages on disk, oldest first. One thread may append while another reads. Methods throw on failure.
class Spool {
 public:
  /// A place between two messages; the default is the start. Valid for this object only.
  struct Cursor {
    std::uint64_t file = 0;
    std::uint64_t offset = 0;
  };

  /// Touches no file.
  Spool(Environment& env, SpoolOptions options) : env_(env), options_(std::move(options)) {}

  /// Whether `name` could be a file, ours or Scribe's, of the spool called `base`.
  static bool is_file_of(std::string_view base, std::string_view name);

  /// Finds the files of earlier runs, once. It takes only those that our user owns and that parse.
  void open();

  void append(const MessageBatch& batch);

  /// After a failure, all that was appended since the last success must be appended again.
  void sync();
  /// The same in two steps, for what was appended before the first. Appending may go on between them.
  void begin_sync(SyncGroup& syncs);
  void finish_sync();

  /// About `max_bytes` of one stream from `cursor`, which it moves on, or less if `max_memory` is small.
  /// Empty at the end.
  SpoolBatch read(Cursor& cursor, std::size_t max_bytes);

  /// Removes the files that lie wholly before `cursor`.
  void release(const Cursor& cursor);

  /// Keeps the files that a killed process had removed from coming back after a power loss.
  void sync_removals();

  /// The files in our format, for the manifest of a clean shutdown.
  std::vector<ManifestEntry> list_durable_files();

  Cursor end() const;
  /// Has no file, and a power loss would bring none back.
  bool empty() const;
  std::uint64_t bytes_after(const Cursor& cursor) const;
  const SpoolOptions& options() const { return options_; }

 private:
  struct Part {
    SpoolFile file;
    std::shared_ptr<File> handle{};  // while it is written, or if someone removed it meanwhile
  };

  struct SyncInFlight {
    std::shared_ptr<SyncTask> task;
    std::uint64_t size;  // of the file being written, when it began
  };

  void open_locked();
  void attach(const std::string& name);
  void check_journal_headroom(const std::vector<std::string>& records);
  void start_file();
  void sync_locked();
  void begin_sync_locked(SyncGroup& syncs);
  void wait_for_sync_locked();
  void throw_if_sync_failed() const;
  void close_file();
  bool is_written(std::uint64_t part) const { return writer_ && part + 1 == next_part_; }

  Environment& env_;
  SpoolOptions options_;
  mutable std::mutex mutex_;
  bool opened_ = false;
  std::map<std::uint64_t, Part> parts_;
  std::uint64_t next_part_ = 0;
  std::uint64_t next_name_ = 0;
  std::uint64_t total_size_ = 0;
  std::optional<RecordWriter> writer_;
  std::uint64_t data_end_ = 0;  // of the file being written
  std::uint64_t written_back_ = 0;
  bool unsynced_ = false;
  bool name_synced_ = false;
  bool removal_unsynced_ = false;
  std::optional<SyncInFlight> sync_;
  std::string failed_sync_;  // that sync() or finish_sync() has yet to report
};

}  // namespace scribed
