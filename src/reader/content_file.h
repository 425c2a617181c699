#pragma once

#include <memory>
#include <string>

#include "fs/file_system.h"

namespace scribed {

class BlockSource;

/// Reads an output file by content offset, whether it is plain, gzip or zstd. A zstd file with a seek table
/// is read at random; other archives only forwards. Methods throw Error.
class ContentFile {
 public:
  /// `suffix` is empty, ".gz" or ".zst". With `reads_ahead`, other threads decompress the next frames.
  ContentFile(std::unique_ptr<File> file, std::string_view suffix, bool reads_ahead);
  ~ContentFile();

  /// The content from `offset` on: at least `min_size` bytes, unless it ends before that. Valid until the
  /// next call.
  std::string_view read(std::uint64_t offset, std::size_t min_size);

  /// For a file that is still written.
  void discard_cache();
  FileInfo get_info() { return file_->info(); }
  /// About how many of the bytes on disk precede the last read.
  std::uint64_t get_disk_offset() const;

 private:
  /// The rest of the block that contains `offset`; empty at the end of the content.
  std::string_view read_block(std::uint64_t offset);

  std::unique_ptr<File> file_;
  std::unique_ptr<BlockSource> source_;
  std::string_view block_;
  std::uint64_t block_offset_ = 0;
  /// A copy of bytes that span blocks.
  std::string joined_;
  std::uint64_t joined_offset_ = 0;
};

}  // namespace scribed
