#pragma once

#include "stores/file/file_series.h"
#include "stores/file/partial_write_tracker.h"

namespace scribed {

/// What a file store writes for its readers besides messages: the link, scribe_stats and scribe_meta.
class FileNotes {
 public:
  FileNotes(Log& log, FileSystem& files, const FileOptions& options, const Output& output,
            PartialWriteTracker& partial_writes)
      : log_(log), files_(files), options_(options), output_(output), partial_writes_(partial_writes) {}

  /// These two do nothing unless the config asks for them, and only log a failure.
  void link_to(const FileName& name);
  void add_stats(WallTime now, const std::string& path, std::uint64_t bytes, std::uint64_t events);

  /// Ends the file `path`, which was rotated at `size`, with a line that names `successor`, and syncs it.
  /// May be repeated. Does nothing if the file is gone or someone else has changed it.
  void write_meta(const std::string& path, std::uint64_t size, const std::string& successor) const;

 private:
  void best_effort(const std::function<void()>& step);

  Log& log_;
  FileSystem& files_;
  const FileOptions& options_;
  const Output& output_;
  PartialWriteTracker& partial_writes_;
  std::string last_failure_;
};

}  // namespace scribed
