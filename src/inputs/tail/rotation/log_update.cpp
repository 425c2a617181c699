#include "inputs/tail/rotation/log_update.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "inputs/tail/rotation/resolver.h"

namespace scribed::tail {
namespace {

// How long the writer of a deleted file has to stop appending to it.
constexpr Duration unlinked_timeout = std::chrono::seconds(5);

/// The start of the line that contains `offset`, unless that line is very long.
std::uint64_t find_line_start(ContentReader& content, std::uint64_t offset, const Encoding& encoding) {
  constexpr std::uint64_t max_distance = 65'536;
  const std::uint64_t start = (offset - std::min(offset, max_distance)) & ~(encoding.get_unit_size() - 1);
  const std::string bytes = content.read(start, offset - start);
  std::string_view rest = bytes;
  for (std::size_t end = 0; (end = encoding.find_terminator(rest)) != std::string_view::npos;)
    rest.remove_prefix(end + encoding.get_terminator().size());
  return rest.size() == bytes.size() && start > 0 ? offset : start + bytes.size() - rest.size();
}

void set_preview(Cursor& cursor, const Fingerprint& preview) {
  cursor.preview = preview;
  cursor.known_size = std::max(cursor.known_size, preview.size);
}

/// Makes `cursor` skip the first `size` bytes of `content`, or all of an archive.
void skip_content(Cursor& cursor, ContentReader& content, std::uint64_t size) {
  if (content.is_archive()) {
    cursor.role = Role::complete;
  } else {
    cursor.position = Fingerprint::compute(content, size);
  }
}

}  // namespace

void LogUpdate::add_first_generation(CandidateSearch& search) {
  if (!snapshot_.home || context_.files.find_by_id(snapshot_.home->status.id)) return;
  const FileStatus& status = snapshot_.home->status;
  Cursor cursor{.id = status.id,
                .home = log_.home,
                .name = log_.name,
                .path = log_.home,
                .generation = next_generation_,
                .since = snapshot_.time,
                .preview = snapshot_.home_preview.value_or(Fingerprint()),
                .modified = status.modified,
                .verified = snapshot_.time};
  const bool is_preexisting = log_.preexisting_file && log_.preexisting_file->id == status.id;
  // What was created before an empty log, even within one tick of the clock, is no copy of it.
  if (status.size == 0) cursor.verified = std::max(cursor.verified, status.created + WallTime::duration(1));
  if (is_preexisting || context_.is_too_old(status)) {
    auto content = ContentReader::open(log_.home, status.id, context_.stop);
    if (!content) throw StaleListing();
    const bool skips_all = context_.is_too_old(status) || content->is_archive();
    skip_content(
        cursor, *content,
        skips_all ? status.size : find_line_start(*content, log_.preexisting_file->size, context_.encoding));
  }
  context_.health.clear_error(log_.home);
  Generation& file = add_file(std::move(cursor));
  if (snapshot_.home_preview) file.previewed_status = status;
  if (status.size == 0) add_preceding_file(search);
}

// An empty log has no content by which its archive could be told from that of the generation before it, which
// some rotators compress only at the next rotation. So that generation gets a cursor, though it is not read.
void LogUpdate::add_preceding_file(CandidateSearch& search) {
  std::vector<Candidate> candidates = search.find_related_files(log_);
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return has_archive_suffix(candidate.path) ||
           is_at_or_after(candidate.get_last_write_time(), snapshot_.time + timestamp_lag) ||
           match_rotated_name(get_file_name(log_.home), get_file_name(candidate.path)) !=
               NameMatch::appended ||
           context_.options.source.selects(candidate.path) || context_.files.find_by_id(candidate.status.id);
  });
  if (candidates.empty()) return;
  const Candidate& newest = *std::ranges::max_element(candidates, {}, &Candidate::get_last_write_time);
  try {
    auto content = ContentReader::open(newest.path, newest.status.id, context_.stop);
    if (!content || content->is_archive()) return;
    add_file({.id = newest.status.id,
              .home = log_.home,
              .name = log_.name,
              .path = newest.path,
              .since = snapshot_.time,
              .position = Fingerprint::compute(*content, newest.status.size),
              .role = Role::complete,
              .modified = newest.status.modified});
  } catch (const Error&) {  // ignored: its archive will be unreadable too
  }
}

std::vector<std::string> LogUpdate::apply(RotationPlan plan) {
  // With a preview, a generation is found again if it is compressed before it has been opened.
  std::vector<Fingerprint> previews;
  for (const Candidate& candidate : plan.unseen) {
    auto content = open_candidate(context_, candidate);
    previews.push_back(content ? Fingerprint::compute_preview(*content, 0) : Fingerprint());
  }

  FileTable& files = context_.files;
  Generation& latest = log_.get_latest();
  previous_ = latest.cursor;
  next_generation_ = previous_.generation + 1;
  const bool is_unchanged = latest.is_current() && plan.unseen.empty();
  const bool was_truncated = latest.location == Location::overwritten;
  const auto* latest_relocation = plan.find_relocation(latest);
  const std::string& latest_path = latest_relocation ? latest_relocation->target.path : latest.cursor.path;
  std::string rotated_path =
      !plan.unseen.empty() && previous_.home == log_.home ? plan.unseen.back().path : latest_path;
  if (rotated_path == previous_.home) rotated_path = previous_.rotated_path;

  const auto& home = snapshot_.home;
  const bool is_replaced = latest_relocation && latest_path == log_.home;
  const bool has_new_home = home && !is_replaced && is_available(context_, log_, *home);
  const bool has_successor = has_new_home || !plan.unseen.empty();

  // All old identities are released before the new ones are added, since inode numbers may have been
  // exchanged.
  std::vector<std::pair<Cursor, std::optional<ContentReader>>> relocated;
  for (RotationPlan::Relocation& relocation : plan.relocations) {
    if (auto cursor = relocate_cursor(relocation, has_successor)) {
      relocated.emplace_back(std::move(*cursor), std::move(relocation.content));
      context_.health.withdraw_error(relocation.file->cursor.path);
      files.remove(*relocation.file);
    }
  }
  for (Generation* file : plan.not_found) abandon_generation(*file, plan, has_successor);
  for (auto& [cursor, content] : relocated) {
    Generation& file = add_file(std::move(cursor));
    if (content && file.is_readable()) files.attach(file, std::move(*content));
  }
  for (const auto& [candidate, preview] : std::views::zip(plan.unseen, previews)) {
    context_.env.log.info("tail {}: {} was written and rotated unseen; reading it", log_.name,
                          candidate.path);
    Generation& file = add_generation(candidate, Role::rotated);
    file.nul_gaps.finalize_before(candidate.status.size);
    set_preview(file.cursor, preview);
    context_.cursors.save(file.cursor);
  }

  Generation* current = has_new_home ? &add_generation(*home, Role::matched) : files.find_by_path(log_.home);
  if (current && current->log == &log_) {
    if (current != &log_.get_latest()) files.promote(*current);
    current->cursor.home = log_.home;
    if (snapshot_.home_preview) {
      set_preview(current->cursor, *snapshot_.home_preview);
      current->previewed_status = home->status;
      // A writer without O_APPEND continues at its old offset after a truncation.
      if (was_truncated) current->nul_gaps.finalize_before(snapshot_.home_preview->size);
    }
  }
  if (log_.generations.empty()) return std::move(released_paths_);

  Cursor& cursor = log_.get_latest().cursor;
  // Without a search, a truncation since the snapshot's checks would go unnoticed.
  if (snapshot_.candidates) cursor.verified = std::max(previous_.verified, snapshot_.time);
  cursor.rotated_path = std::move(rotated_path);
  if (!is_unchanged) {
    log_.legacy_archive_limit = {};
    context_.cursors.save(cursor);
    remove_expired_archives();
  }
  return std::move(released_paths_);
}

std::optional<Cursor> LogUpdate::relocate_cursor(RotationPlan::Relocation& relocation, bool has_successor) {
  Generation& file = *relocation.file;
  const Candidate& target = relocation.target;
  const bool is_replacement = target.path == log_.home;
  // A deleted file may have, or still get, lines that its archive lacks. Once it cannot, the archive takes
  // over, so that backpressure does not pin a descriptor and the disk space of every generation.
  const bool is_open = file.location == Location::unlinked && file.is_readable();
  if (is_open && !is_replacement) {
    const bool is_superseded = relocation.match >= ContentMatch::copy && file.status &&
                               context_.get_time() - file.changed_at >= unlinked_timeout &&
                               target.status.modified >= file.status->modified;
    if (!is_superseded) return std::nullopt;
  }

  Cursor cursor = file.cursor;
  cursor.id = target.status.id;
  cursor.path = target.path;
  if (is_replacement) cursor.role = Role::matched;
  if (relocation.match == ContentMatch::same_file || is_replacement) return cursor;
  if (cursor.role == Role::matched) cursor.role = Role::rotated;
  const bool was_drained = cursor.generation != previous_.generation && cursor.get_unread_size() == 0;
  if ((relocation.match == ContentMatch::read_copy && !is_open) ||
      (relocation.match == ContentMatch::unreadable && was_drained))
    cursor.role = Role::complete;
  if (relocation.match == ContentMatch::short_copy && cursor.role != Role::complete) {
    if (cursor.position.is_blank()) {
      cursor.preview = {};
    } else {
      // Lines that were written between the copy and the truncation have been read from the original.
      if (const std::uint64_t lost_size = salvage_remainder(file, has_successor); lost_size > 0) {
        context_.health.report_loss(cursor.home, log_.category, lost_size,
                                    fmt::format("they were written after the copy to {}", target.path));
      }
      cursor.role = Role::complete;
      cursor.prefix.clear();
    }
  }
  if (cursor.role == Role::complete) cursor.modified = target.status.modified;
  return cursor;
}

void LogUpdate::abandon_generation(Generation& file, const RotationPlan& plan, bool has_successor) {
  FileTable& files = context_.files;
  Cursor& cursor = file.cursor;
  if (file.location == Location::unlinked) return file.is_readable() ? void() : files.remove(file);

  const bool is_overwritten = file.location == Location::overwritten;
  const std::string cause = is_overwritten ? "the file was truncated, and no copy of it was found"
                                           : "the file is gone, and no copy or archive of it was found";
  const bool was_latest = cursor.generation == previous_.generation;
  const std::uint64_t lost_size =
      cursor.role == Role::complete ? 0 : salvage_remainder(file, has_successor && was_latest);
  // A blank generation cannot be recognized, so any new rotated file may be its copy.
  const auto is_new_rotated_file = [&](const Candidate& candidate) {
    return is_at_or_after(candidate.status.created, cursor.verified) &&
           match_rotated_name(get_file_name(cursor.home), get_file_name(candidate.path)) != NameMatch::none;
  };
  const bool may_be_copied =
      cursor.get_fingerprint().is_blank() &&
      (!plan.unseen.empty() || std::ranges::any_of(*snapshot_.candidates, is_new_rotated_file));
  const bool may_have_grown = was_latest && log_.was_unwatched && cursor.role != Role::complete &&
                              !has_archive_suffix(cursor.home) && !may_be_copied &&
                              find_original_logs(files, cursor.home).empty();
  if (lost_size > 0 || (may_have_grown && has_successor)) {
    context_.health.report_loss(cursor.path, log_.category, lost_size, cause);
  } else if (may_have_grown) {
    context_.env.log.warning("tail {}: {}; anything written after offset {} is lost", cursor.path, cause,
                             cursor.get_offset());
  } else if (is_overwritten) {
    context_.env.log.info("tail {}: truncated; reading from its start", cursor.path);
  }
  if (!files.find_by_path(cursor.path)) context_.health.withdraw_error(cursor.path);

  if (is_overwritten) {
    if (cursor.path != log_.home) released_paths_.push_back(cursor.path);
    return files.remove(file);
  }
  cursor.known_size = cursor.get_offset();
  cursor.prefix.clear();
  context_.cursors.save(cursor);
  files.set_location(file, Location::missing);
}

std::uint64_t LogUpdate::salvage_remainder(Generation& file, bool has_successor) {
  const Cursor& cursor = file.cursor;
  const std::uint64_t unread_size = cursor.prefix.size() + cursor.get_unread_size();
  if (!has_successor || !remainder_.bytes.empty()) return unread_size;
  const std::string& bytes = file.pending_bytes.empty() ? cursor.prefix : file.pending_bytes;
  if (!bytes.empty()) remainder_ = {context_.encoding.terminate_line(bytes), cursor.carry};
  return unread_size - std::min<std::uint64_t>(unread_size, bytes.size());
}

Generation& LogUpdate::add_generation(const Candidate& candidate, Role role) {
  Remainder remainder = std::exchange(remainder_, {});
  Cursor cursor{.id = candidate.status.id,
                .home = log_.home,
                .name = log_.name,
                .path = candidate.path,
                .generation = next_generation_++,
                .since = previous_.verified,
                .carry = remainder.carry,
                .role = role,
                .modified = candidate.status.modified,
                .prefix = std::move(remainder.bytes),
                .verified = previous_.verified};
  try {
    if (cursor.prefix.empty() && context_.is_too_old(candidate.status)) {
      if (auto content = ContentReader::open(cursor.path, cursor.id, context_.stop))
        skip_content(cursor, *content, candidate.status.size);
    }
  } catch (const Error&) {  // ignored: the reader reports it
  }
  return add_file(std::move(cursor));
}

Generation& LogUpdate::add_file(Cursor cursor) {
  FileTable& files = context_.files;
  Generation& file = files.add(log_, std::move(cursor));
  try {
    // Once it is open, it can be read even if it is deleted before its turn.
    // A new log is not worth closing another file for.
    const bool has_room = files.get_open_files().size() < context_.max_open_count;
    if (file.is_readable() && (has_room || log_.generations.size() > 1)) files.open(file);
  } catch (const Error&) {  // ignored: the reader reports it
  }
  context_.cursors.save(file.cursor);
  files.limit_open_files();
  return file;
}

// An archive needs its cursor only while it could be taken for another generation, or for a log of its own.
void LogUpdate::remove_expired_archives() {
  WallTime limit = log_.get_latest().cursor.since;
  for (const Generation* file : log_.generations) {
    if (file->is_readable()) limit = std::min(limit, file->cursor.since);
  }
  for (Generation* file : std::vector(log_.generations)) {
    const Cursor& cursor = file->cursor;
    if (cursor.role != Role::complete || file == &log_.get_latest() || !has_archive_suffix(cursor.path) ||
        context_.options.source.selects(cursor.path))
      continue;
    if (!is_at_or_after(std::max(cursor.modified, cursor.id.get_birth_time()), limit))
      context_.files.remove(*file);
  }
}

}  // namespace scribed::tail
