#pragma once

#include <set>
#include <vector>

#include "inputs/tail/containers/container_splitter.h"
#include "inputs/tail/context.h"

namespace scribed::tail {

/// Reads one batch from a generation's cursor, and submits its messages with the cursor that follows them.
/// No batch is kept between calls, so backpressure costs no memory.
class BatchReader {
 public:
  enum class Result {
    more,         // another call can read on
    at_end,       // all complete messages have been submitted; `file.flushed` and `file.pending` are set
    refused,      // the queue is full
    overwritten,  // the file no longer has the content that was read
  };
  /// Whether `file.pending_bytes` is needed however large it is.
  enum class PendingCopy { if_small, always };

  explicit BatchReader(Context& context);

  /// `file` is open, and `flush` applies if it has not grown since `file.status`. Throws Error.
  Result read_batch(Generation& file, Flush flush, PendingCopy pending_copy);

  /// Whether the open `file` still has the content of its cursor. If so, updates the cursor's `known_size`,
  /// `modified` and `verified` from `file.status`.
  bool verify_content(Generation& file) const;

 private:
  /// What one read has returned.
  struct Chunk {
    enum class End { buffer, content, open_gap, final_gap };

    /// The last consumed bytes, as many as a fingerprint needs, and then the unread ones up to the first gap.
    std::string_view bytes;
    std::string_view unread;
    /// The gap, and what was read after it.
    std::string_view rest;
    End end;
    std::uint64_t end_offset;
  };

  Chunk read_chunk(Generation& file, std::size_t size);
  Flush limit_flush(Generation& file, const Chunk& chunk, Flush flush) const;
  /// The cursor after the first `consumed_size` bytes of its prefix and `chunk`.
  static Cursor advance_cursor(Cursor cursor, const Chunk& chunk, std::size_t consumed_size);
  /// Those of the last split, with their time and metadata.
  std::span<Entry> stamp_entries(const Generation& file, Arena& arena);
  bool submit(Generation& file, Cursor next, std::size_t split_count);
  void record_end(Generation& file, const Chunk& chunk, std::string_view pending, PendingCopy pending_copy);

  Context& context_;
  LineSplitter splitter_;
  /// Replaces `splitter_` for a container format.
  std::optional<ContainerSplitter> container_splitter_;
  std::vector<char> buffer_;
  /// Categories whose queue was full at the last attempt.
  std::set<std::string> full_categories_;
};

}  // namespace scribed::tail
