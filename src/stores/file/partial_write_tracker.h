#pragma once

#include <optional>
#include <string>

#include "api/store.h"

namespace scribed {

/// Records the bytes that a file store's failed write has left at the end of a file, and truncates them once
/// it is certain that no retry will complete them. A retry into the same file is preferred, since a reader
/// such as `tail -f` starts again when a file shrinks.
///
/// Invariant: a record covers only bytes beyond the store's checkpoint. It is erased by the first write that
/// succeeds, and so reaches the journal before any checkpoint that includes those bytes.
class PartialWriteTracker {
 public:
  /// `identity` is that of the store's Output. HDFS cannot truncate, so with `is_hdfs` nothing is recorded.
  PartialWriteTracker(const StoreContext& context, FileSystem& files, std::string identity, bool is_hdfs);
  PartialWriteTracker(const PartialWriteTracker&) = delete;
  PartialWriteTracker& operator=(const PartialWriteTracker&) = delete;

  /// Truncates what this object has recorded: after a reload or a stop, the output may be another.
  ~PartialWriteTracker();

  /// File::write(). If that throws, the prefix of `bytes` that the file ends with is recorded, together
  /// with the `preceding_size` bytes before `offset`, which are earlier pieces of the same message.
  void write(File& file, const std::string& path, std::uint64_t offset, std::string_view bytes,
             std::uint64_t preceding_size = 0);

  /// Truncates the recorded bytes, unless the file has changed. Only logs a failure.
  void truncate();

  /// Likewise for the store that was at this position of the tree in a killed process, if its output was
  /// another.
  void truncate_previous_output();

 private:
  void record(const std::string& path, std::uint64_t offset, std::string_view bytes,
              std::uint64_t preceding_size);
  void erase_record();

  Environment& env_;
  StoreHost& host_;
  FileSystem& files_;
  std::string identity_;
  std::string record_key_prefix_;  // followed by an identity; the value is a record, or empty
  std::string position_key_;       // the value is the identity of the last output that failed here
  bool is_hdfs_;
  std::string record_;
  bool is_recorded_here_ = false;  // and not loaded from an earlier run
};

}  // namespace scribed
