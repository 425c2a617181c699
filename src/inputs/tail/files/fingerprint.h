#pragma once

#include "inputs/tail/files/content_reader.h"

namespace scribed::tail {

/// Identifies the first `size` bytes of some content, in whichever file and compression it is stored.
struct Fingerprint {
  static constexpr std::size_t max_head_size = ContentReader::cached_head_size;
  static constexpr std::size_t max_anchor_size = 1024;

  std::uint64_t size = 0;
  /// Of the first line. A copy that is shorter than `size` has it too.
  std::uint64_t head_size = 0;
  std::uint64_t head_hash = 0;
  /// Of the bytes just before `size`, in which files with a common header differ.
  std::uint64_t anchor_hash = 0;

  static Fingerprint compute(ContentReader& content, std::uint64_t size);
  /// Covers the first bytes from `offset` on that are not NUL. Its size is 0 if there are none.
  static Fingerprint compute_preview(ContentReader& content, std::uint64_t offset);

  /// The fingerprint up to `end`. `bytes` end there, and start at 0 or at least `max_anchor_size` earlier.
  Fingerprint extend_to(std::uint64_t end, std::string_view bytes) const;

  bool matches(ContentReader& content) const;
  bool matches_head(ContentReader& content) const;
  /// Whether the anchor is empty or all NULs, so that other content is likely to match.
  bool is_blank() const;

 private:
  void set_head(std::string_view first_bytes);
};

}  // namespace scribed::tail
