#include "inputs/tail/reading/batch_reader.h"

#include <algorithm>
#include <array>
#include <limits>

#include "inputs/tail/files/link_check.h"

namespace scribed::tail {
namespace {

using namespace std::chrono_literals;

// It stays in the processor's cache, and four batches fill a block of the journal.
constexpr std::size_t batch_size = 250'000;
// For reads that are likely to be discarded: while a queue stays full, and in preallocated space.
constexpr std::size_t probe_size = 16'384;
constexpr Duration probe_backoff = 4ms;
constexpr std::size_t max_small_pending_size = 65'536;
// How long a full queue may delay the other files, once.
constexpr Duration submit_timeout = 20ms;

/// Whether `content` ends in preallocated space, so that `size` says nothing about its data.
bool is_padded(ContentReader& content, std::uint64_t size) {
  std::array<char, 8> buffer;
  return size >= buffer.size() &&
         content.read(size - buffer.size(), buffer).find_first_not_of('\0') == std::string_view::npos;
}

}  // namespace

BatchReader::BatchReader(Context& context) : context_(context), splitter_(context.options.lines) {
  const TailOptions& options = context.options;
  if (options.source.format != LogFormat::plain)
    container_splitter_.emplace(options.source.format, options.lines, options.multiline_timeout);
}

BatchReader::Result BatchReader::read_batch(Generation& file, Flush flush, PendingCopy pending_copy) {
  if (buffer_.size() > 2 * batch_size) buffer_ = std::vector<char>();
  ContentReader& content = *file.content;
  std::array<char, 4> head;
  context_.encoding.check_byte_order_mark(content.read(0, head));

  const bool is_probe = file.backoff >= probe_backoff || file.nul_gaps.is_at_gap();
  for (std::size_t size = is_probe ? probe_size : batch_size;; size *= 2) {
    const Chunk chunk = read_chunk(file, size);
    // Data that arrived after the search for a preview has not been identified yet.
    if (file.cursor.get_fingerprint().is_blank() && content.get_status() != file.previewed_status)
      return Result::more;
    const Flush chunk_flush = limit_flush(file, chunk, flush);
    if (chunk.end == Chunk::End::open_gap && file.nul_gaps.is_final(chunk.end_offset)) return Result::more;

    const std::string joined =
        file.cursor.prefix.empty() ? "" : file.cursor.prefix + std::string(chunk.unread);
    const std::string_view text = joined.empty() ? chunk.unread : joined;
    const auto split = container_splitter_
                           ? container_splitter_->split(text, chunk_flush, file.log->category)
                           : splitter_.split(text, file.cursor.carry, chunk_flush, file.log->category);
    if (split.consumed == 0 && chunk.end == Chunk::End::buffer) continue;

    std::optional<Fingerprint> after_gap;
    if (chunk.end == Chunk::End::final_gap && !split.is_full) {
      const std::size_t unit_size = context_.encoding.get_unit_size();
      after_gap = Fingerprint::compute(content, content.skip_nuls(chunk.end_offset) / unit_size * unit_size);
    }
    // After all reads, so that a truncation during them cannot go unnoticed.
    if (!verify_content(file)) return Result::overwritten;

    const std::string open_lines = container_splitter_ ? container_splitter_->get_open_lines() : "";
    if (split.consumed > 0 || after_gap) {
      Cursor next = advance_cursor(file.cursor, chunk, split.consumed);
      next.carry = split.carry;
      next.prefix.insert(0, open_lines);
      const Fingerprint before_gap = after_gap ? std::exchange(next.position, *after_gap) : Fingerprint();
      if (!submit(file, std::move(next), split.splits)) return Result::refused;
      if (before_gap.size > 0 && !content.is_archive()) file.nul_gaps.record_skip(before_gap);
    }
    file.pending_bytes.clear();
    if (split.is_full || chunk.end == Chunk::End::buffer || chunk.end == Chunk::End::final_gap)
      return Result::more;
    const std::string_view unconsumed = text.substr(split.consumed);
    record_end(file, chunk, open_lines.empty() ? unconsumed : open_lines + std::string(unconsumed),
               pending_copy);
    file.flushed = chunk_flush;
    return Result::at_end;
  }
}

bool BatchReader::verify_content(Generation& file) const {
  Cursor& cursor = file.cursor;
  ContentReader& content = *file.content;
  const FileStatus& status = *file.status;
  if (!content.is_archive()) {
    const WallTime time = context_.get_file_time();
    const auto home_status =
        file.is_current() && name_leads_to_home(*file.log) ? try_get_path_status(cursor.path) : std::nullopt;
    const bool has_grown = status.size > cursor.known_size && !is_padded(content, status.size);
    const Fingerprint& fingerprint = cursor.get_fingerprint();
    if (!fingerprint.matches(content)) return false;
    if (has_grown) cursor.known_size = status.size;
    // Without content to compare, only an unchanged status shows that there was no truncation.
    if (home_status && home_status->id == cursor.id &&
        (!fingerprint.is_blank() || home_status == file.previewed_status))
      cursor.verified = std::max(cursor.verified, time);
  }
  cursor.modified = status.modified;
  return true;
}

BatchReader::Chunk BatchReader::read_chunk(Generation& file, std::size_t size) {
  const std::uint64_t offset = file.cursor.get_offset();
  const std::size_t anchor_size = std::min<std::uint64_t>(offset, Fingerprint::max_anchor_size);
  if (buffer_.size() < anchor_size + size) buffer_.resize(anchor_size + size);
  const std::string_view bytes =
      file.content->read(offset - anchor_size, std::span(buffer_).first(anchor_size + size));
  const std::string_view unread = bytes.substr(std::min(anchor_size, bytes.size()));

  if (file.content->is_archive()) file.nul_gaps.finalize_before(std::numeric_limits<std::uint64_t>::max());
  const std::size_t data_size = file.nul_gaps.find_gap(unread, offset, context_.encoding);
  const std::string_view rest = unread.substr(data_size);
  using enum Chunk::End;
  const Chunk::End end = rest.empty() ? (unread.size() < size ? content : buffer)
                         : file.nul_gaps.is_final(offset + data_size) ? final_gap
                                                                      : open_gap;
  return {bytes.substr(0, bytes.size() - rest.size()), unread.substr(0, data_size), rest, end,
          offset + data_size};
}

Flush BatchReader::limit_flush(Generation& file, const Chunk& chunk, Flush flush) const {
  if (chunk.end != Chunk::End::open_gap) file.nul_gaps.clear_gap();
  switch (chunk.end) {
    case Chunk::End::buffer:
      return Flush::nothing;
    case Chunk::End::final_gap:
      // The hole that copytruncate leaves at offset 0 does not end the group in the cursor's prefix.
      return chunk.end_offset == 0 ? Flush::nothing : Flush::everything;
    case Chunk::End::content:
      // What was written after `file.status` has not waited at all.
      return file.content->is_archive() || chunk.end_offset == file.status->size ? flush : Flush::nothing;
    case Chunk::End::open_gap:
      break;
  }
  const TimePoint now = context_.get_time();
  const bool has_new_data = file.nul_gaps.has_gap_moved_to(chunk.end_offset);
  if (has_new_data) file.changed_at = now;
  file.nul_gaps.observe_gap(*file.content, chunk.end_offset, chunk.rest, *file.status, file.changed_at, now);
  return has_new_data || file.nul_gaps.get_deadline() != never ? Flush::nothing : flush;
}

Cursor BatchReader::advance_cursor(Cursor cursor, const Chunk& chunk, std::size_t consumed_size) {
  const std::size_t size = consumed_size - std::min(consumed_size, cursor.prefix.size());
  cursor.prefix.erase(0, consumed_size);
  if (size == 0) return cursor;
  const std::size_t anchor_size = chunk.bytes.size() - chunk.unread.size();
  cursor.position =
      cursor.position.extend_to(cursor.get_offset() + size, chunk.bytes.substr(0, anchor_size + size));
  return cursor;
}

std::span<Entry> BatchReader::stamp_entries(const Generation& file, Arena& arena) {
  const Timestamp now = to_timestamp(context_.env.clock.wall_time());
  if (container_splitter_) {
    container_splitter_->stamp_entries(context_.metadata, file.log->name, now);
    return container_splitter_->get_entries();
  }
  context_.metadata.stamp(splitter_.entries(), now, arena, {.source = file.log->name});
  return splitter_.entries();
}

bool BatchReader::submit(Generation& file, Cursor next, std::size_t split_count) {
  const std::string& category = file.log->category;
  const bool was_full = full_categories_.contains(category);
  context_.cursors.commit();
  Arena arena;
  const std::span<const Entry> entries = stamp_entries(file, arena);
  if (!context_.inlet.submit(entries, {context_.cursors.make_change(next)},
                             was_full ? Duration::zero() : submit_timeout)) {
    full_categories_.insert(category);
    return false;
  }
  if (was_full && !entries.empty()) full_categories_.erase(category);
  if (split_count > 0) context_.env.counters.of(category)->add(Counter::lines_split, split_count);
  if (container_splitter_ && container_splitter_->get_malformed_count() > 0)
    context_.env.counters.of(category)->add(Counter::received_malformed,
                                            container_splitter_->get_malformed_count());
  file.saved_known_size = next.known_size;
  file.cursor = std::move(next);
  return true;
}

void BatchReader::record_end(Generation& file, const Chunk& chunk, std::string_view pending,
                             PendingCopy pending_copy) {
  Cursor& cursor = file.cursor;
  const bool is_content_end = chunk.end == Chunk::End::content && file.content->get_archive_error().empty();
  if (is_content_end && cursor.known_size > chunk.end_offset) {
    context_.health.report_loss(cursor.home, file.log->category, cursor.known_size - chunk.end_offset,
                                fmt::format("the log had {} bytes, but {} ends after {}", cursor.known_size,
                                            cursor.path, chunk.end_offset));
  }
  cursor.known_size = is_content_end ? chunk.end_offset : std::max(cursor.known_size, chunk.end_offset);
  file.end_offset = chunk.end_offset;

  if (pending.find_first_not_of('\0') == std::string_view::npos) pending = {};
  file.pending = pending.empty()                                   ? Pending::nothing
                 : context_.encoding.ends_with_terminator(pending) ? Pending::open_group
                                                                   : Pending::partial_line;
  if (pending_copy == PendingCopy::always || pending.size() <= max_small_pending_size)
    file.pending_bytes = pending;
}

}  // namespace scribed::tail
