#pragma once

#include "inputs/tail/rotation/candidate_search.h"

namespace scribed::tail {

/// Thrown if a file has moved since it was listed, so that the resolution has to start again.
struct StaleListing {};

/// Nothing if it cannot be opened. Throws StaleListing.
std::optional<ContentReader> open_candidate(const Context& context, const Candidate& candidate);

/// How a file relates to the content of a generation.
enum class ContentMatch {
  none,
  unreadable,  // it is an archive in a format that cannot be read
  short_copy,  // it starts like the generation, and ends before the fingerprint does
  copy,        // it has the fingerprint
  read_copy,   // it is an archive of a generation that has been read to its end
  same_file,   // it is the same inode, and still has the fingerprint
};

/// `content` reads `candidate`.
ContentMatch match_content(Generation& file, const Candidate& candidate, ContentReader& content);

/// Whether `copy` may be a copy or an archive of `source` that is still being written, or whose source is
/// about to be truncated or deleted. `source` is not an archive.
bool is_copy_in_progress(ContentReader& source, ContentReader& copy, WallTime now);

}  // namespace scribed::tail
