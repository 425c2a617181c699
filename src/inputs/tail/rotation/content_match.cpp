#include "inputs/tail/rotation/content_match.h"

#include <algorithm>

namespace scribed::tail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t sample_size = 65'536;
// Up to this offset, decompressing an archive to check the anchor is cheap.
constexpr std::uint64_t max_cheap_offset = 16'000'000;
// A copy that is shorter than what was read of its original was made before that read.
constexpr Duration max_short_copy_delay = 1s;

/// logrotate syncs its copy before it truncates the original.
Duration get_copy_timeout(std::uint64_t size) { return 10s + std::chrono::seconds(size / 10'000'000); }

}  // namespace

std::optional<ContentReader> open_candidate(const Context& context, const Candidate& candidate) {
  try {
    if (auto content = ContentReader::open(candidate.path, candidate.status.id, context.stop)) return content;
  } catch (const Error&) {
    return std::nullopt;
  }
  throw StaleListing();
}

ContentMatch match_content(Generation& file, const Candidate& candidate, ContentReader& content) {
  const Cursor& cursor = file.cursor;
  const Fingerprint& fingerprint = cursor.get_fingerprint();
  const Identity& id = candidate.status.id;
  if (file.location != Location::overwritten && id.is_compatible_with(cursor.id)) {
    const bool has_same_birth = id.birth != 0 && id.birth == cursor.id.birth;
    if (has_same_birth && content.is_archive()) return ContentMatch::same_file;
    // An inode number alone may have been reused, by the generation's own archive or by another program.
    const bool is_known_inode = has_same_birth || id.device == cursor.id.device;
    if (is_known_inode && fingerprint.matches(content)) return ContentMatch::same_file;
  }
  if (content.get_compression() == CompressionFormat::unsupported) return ContentMatch::unreadable;
  if (fingerprint.is_blank() || !fingerprint.matches_head(content)) return ContentMatch::none;

  if (content.is_archive()) {
    // These spare the decompression of a large archive in an ordinary rotation.
    if (file.location == Location::unlinked &&
        file.content->read(0, sample_size) == content.read(0, sample_size))
      return ContentMatch::read_copy;
    if (cursor.get_offset() > max_cheap_offset && cursor.get_unread_size() == 0 &&
        candidate.status.modified == cursor.modified)
      return ContentMatch::read_copy;
  }
  if (fingerprint.matches(content)) return ContentMatch::copy;
  const bool is_short = content.read(fingerprint.size - 1, 1).empty();
  const bool is_earlier =
      cursor.modified == WallTime() || candidate.status.modified <= cursor.modified + max_short_copy_delay;
  return is_short && is_earlier ? ContentMatch::short_copy : ContentMatch::none;
}

bool is_copy_in_progress(ContentReader& source, ContentReader& copy, WallTime now) {
  const FileStatus source_status = source.get_status();
  const FileStatus copy_status = copy.get_status();
  if (copy_status.id.birth < source_status.id.birth) return false;
  if (copy.is_archive()) {
    const std::string sample = copy.read(0, sample_size);
    return copy_status.modified >= source_status.modified && source.read(0, sample.size()) == sample;
  }
  const std::uint64_t common_size = std::min(source_status.size, copy_status.size);
  return common_size > 0 &&
         now - std::max(copy_status.modified, copy_status.created) < get_copy_timeout(common_size) &&
         Fingerprint::compute(copy, common_size).matches(source);
}

}  // namespace scribed::tail
