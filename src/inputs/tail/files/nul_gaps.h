#pragma once

#include <optional>

#include "inputs/tail/files/fingerprint.h"
#include "inputs/tail/lines/encoding.h"

namespace scribed::tail {

/// Tracks the runs of NULs in one file, which a writer may still fill: preallocated space, or a range that an
/// NFS client has not written back. Reading stops at such a *gap*. It is *final*, and reading continues after
/// it, once data has followed it for `timeout`.
class NulGapTracker {
 public:
  static constexpr Duration timeout = std::chrono::seconds(5);
  /// A shorter final gap inside a line is part of that line.
  static constexpr std::size_t min_separator_size = 64;

  /// The size of the part of `bytes`, read at `offset`, that precedes the first gap. Short final gaps do not
  /// count.
  std::size_t find_gap(std::string_view bytes, std::uint64_t offset, const Encoding& encoding) const;

  bool is_final(std::uint64_t gap_offset) const { return gap_offset < final_end_; }
  /// Makes the gaps before `end` final.
  void finalize_before(std::uint64_t end) { final_end_ = end; }

  /// Records that reading has stopped at a gap that is not final, and looks for data after it. `bytes` were
  /// read at `gap_offset`, after `status`, which has held since `changed_at`. If this makes the gap final,
  /// the caller has to read it again, since it may have been filled meanwhile.
  void observe_gap(ContentReader& content, std::uint64_t gap_offset, std::string_view bytes,
                   const FileStatus& status, TimePoint changed_at, TimePoint now);
  void clear_gap() { gap_.reset(); }

  /// Writes through mmap fill a gap without changing the file's status, so such a file has to be polled by
  /// content.
  bool is_at_gap() const { return gap_.has_value(); }
  /// Whether reading stopped at another gap last time, so that there is new data before `gap_offset`.
  bool has_gap_moved_to(std::uint64_t gap_offset) const { return gap_ && gap_->offset != gap_offset; }
  /// When the current gap becomes final; `never` if no data is known to follow it.
  TimePoint get_deadline() const {
    return gap_ && data_end_ > gap_->offset ? data_seen_at_ + timeout : never;
  }

  /// Records that the gap at the end of `position` has been skipped.
  void record_skip(const Fingerprint& position) { skipped_ = position; }
  /// The position before the last skipped gap, if that gap has been filled after all.
  std::optional<Fingerprint> take_rewind_position(ContentReader& content);

 private:
  struct Gap {
    std::uint64_t offset;
    /// Searching all of the preallocated space for data is expensive, so it is done at most once a second.
    TimePoint next_search;
    std::optional<FileStatus> searched_status{};
  };

  std::optional<Gap> gap_;
  std::uint64_t final_end_ = 0;
  /// The end of the last data that was seen after a gap, and since when it has been there.
  std::uint64_t data_end_ = 0;
  TimePoint data_seen_at_{};
  std::optional<Fingerprint> skipped_;
};

}  // namespace scribed::tail
