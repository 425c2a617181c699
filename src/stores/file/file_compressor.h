#pragma once

#include <functional>
#include <optional>
#include <string>

#include "stores/file/file_options.h"

namespace scribed {

/// Replaces the closed files of one store with their compressed forms. Used by one thread at a time.
///
/// A file is compressed into a hidden temporary file, which is synced and renamed before the original is
/// removed. So a crash leaves the original alone or both, and compressing it again completes the job.
class FileCompressor {
 public:
  FileCompressor(FileSystem& files, Compression format, const Output& output);

  /// Removes what a crash has left of a compression.
  void remove_temporary_file() { files_.remove(temporary_path_); }

  /// Returns the compressed size. Returns nothing if `should_continue` returned false, or if `path` was
  /// changed or removed meanwhile. An existing compressed file is never overwritten.
  std::optional<std::uint64_t> replace_file(const std::string& path,
                                            const std::function<bool()>& should_continue);

 private:
  std::optional<std::uint64_t> write_temporary_file(const std::string& path,
                                                    const std::function<bool()>& should_continue);

  FileSystem& files_;
  Compression format_;
  std::string directory_;
  std::string temporary_path_;
};

}  // namespace scribed
