#pragma once

#include <functional>
#include <mutex>

#include "fs/file_system.h"

namespace scribed {

/// Disk space held in a file, and handed to the writes that a full volume needs in order to drain:
/// checkpoints, snapshots and the first segment of a run. The file outlives the process. Thread-safe.
class SpaceReserve {
 public:
  SpaceReserve(FileSystem& files, std::string path) : files_(files), path_(std::move(path)) {}

  /// Grows the file to `target_size`. If the volume has too little space, takes what there is and throws.
  void refill(std::uint64_t target_size);

  /// Runs `allocate`, which needs about `byte_count` bytes. If it throws, frees that many and runs it again.
  void run_with_reserve(std::uint64_t byte_count, const std::function<void()>& allocate);

 private:
  File& get_file();
  void release(std::uint64_t byte_count);
  void refill_locked();

  FileSystem& files_;
  std::string path_;
  std::mutex mutex_;
  std::unique_ptr<File> file_;
  std::uint64_t size_ = 0;
  std::uint64_t target_size_ = 0;
  int borrower_count_ = 0;  // a refill would take back the space that they are about to use
};

}  // namespace scribed
