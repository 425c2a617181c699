#include "reader/series_reader.h"

#include <algorithm>
#include <ranges>

#include "reader/thrift_events.h"

namespace scribed {
namespace {

constexpr std::uint64_t unknown_end = std::numeric_limits<std::uint64_t>::max();
// Messages without terminators may run together for a whole file, so such a line is split at this size.
constexpr std::size_t max_unterminated_size = 16 * 1024 * 1024;

std::int64_t get_modified_second(const FileInfo& info) { return info.modified / 1'000'000'000; }

}  // namespace

SeriesReader::SeriesReader(const ReadContext& context, Output output)
    : context_(context), output_(std::move(output)) {
  list_new_files();
  if (context_.follows || unread_names_.empty()) return;
  if (const auto info = context_.files.info(join_path(output_.directory, unread_names_.back().text())))
    last_file_limit_ = info->size;
}

std::optional<FileSegment> SeriesReader::read_segment() {
  for (;;) {
    try {
      if (!file_) {
        if (unread_names_.empty() && context_.follows) list_new_files();
        if (unread_names_.empty()) return std::nullopt;
        const FileName name = std::move(unread_names_.front());
        unread_names_.pop_front();
        open_file(name);
      }
      if (const std::optional<FileSegment> segment = read_from_file()) return segment;
      if (is_closed_ || !context_.follows) {
        close_file();
      } else if (!poll_file()) {
        return std::nullopt;
      }
    } catch (const Error& error) {
      const std::string_view text = error.what();
      context_.report_error(text.contains(output_.directory) ? error.what()
                                                             : fmt::format("{}: {}", path_, text));
      close_file();
      if (unread_names_.empty()) return std::nullopt;
    }
  }
}

void SeriesReader::list_new_files() {
  const auto list_files = [this] {
    return FileSeries(context_.files, output_, std::nullopt).list_closed({});
  };
  std::vector<SeriesFile> found = list_files();
  if (std::ranges::all_of(found, [&](const SeriesFile& file) { return listed_names_.contains(file.name); }))
    return;
  // One listing can miss a file that is created or compressed meanwhile. The second one has every file that
  // precedes the last new one of the first.
  const FileName newest = std::ranges::find_if(found, [&](const SeriesFile& file) {
                            return !listed_names_.contains(file.name);
                          })->name;
  found.append_range(list_files());
  std::ranges::stable_sort(found, {}, &SeriesFile::name);
  for (const SeriesFile& file : found) {
    if (file.name > newest || !listed_names_.insert(file.name).second) continue;
    unread_names_.push_back(file.name);
    total_size_ += context_.files.info(join_path(output_.directory, file.text())).value_or(FileInfo{}).size;
  }
}

void SeriesReader::open_file(const FileName& name) {
  if (context_.follows && name.stem == name_.stem && name.number > name_.number + 1 && !output_.dated)
    context_.report_notice(fmt::format("the files between {} and {} are missing", path_, name.text()));
  name_ = name;
  path_ = join_path(output_.directory, name.text());
  // In this order, since compression creates its output before it removes its input.
  for (const std::string_view suffix : {std::string_view(), compressed_suffixes[0], compressed_suffixes[1]}) {
    const std::string path = path_ + std::string(suffix);
    try {
      file_ = std::make_unique<ContentFile>(context_.files.open(path, OpenMode::read), suffix,
                                            context_.reads_ahead);
      is_compressed_ = !suffix.empty();
      break;
    } catch (const Error&) {
      if (context_.files.info(path)) throw;
    }
  }
  if (!file_) throw Error("{} was deleted before it was read", path_);
  is_closed_ = is_compressed_ || !unread_names_.empty();
  has_reported_missing_index_ = false;
  offset_ = index_offset_ = 0;
  marks_.clear();
  refresh_file();
  if (unread_names_.empty() && last_file_limit_) end_offset_ = std::min(end_offset_, *last_file_limit_);
}

void SeriesReader::close_file() {
  if (!file_) return;
  file_.reset();
  done_size_ += info_.size;
  previous_modified_second_ = get_modified_second(info_);
}

void SeriesReader::refresh_file() {
  info_ = file_->get_info();
  end_offset_ = is_compressed_ ? unknown_end : info_.size;
  file_->discard_cache();
  const std::string index_path = get_time_index_path(path_);
  try {
    const auto index = context_.files.open(index_path, OpenMode::read);
    const FileInfo index_info = index->info();
    if (std::exchange(index_id_, index_info.id) != index_info.id || index_info.size < index_offset_) {
      index_offset_ = 0;
      marks_.clear();
    }
    std::string bytes((index_info.size - index_offset_) / time_mark_size * time_mark_size, '\0');
    index_offset_ += index->read(index_offset_, bytes);
    decode_time_marks(bytes, marks_);
  } catch (const Error&) {  // ignored: is_selected() reports a missing index if that matters
    index_offset_ = 0;
    marks_.clear();
  }
}

bool SeriesReader::poll_file() {
  if (const std::uint64_t size = file_->get_info().size; size != info_.size) {
    if (size < offset_) {
      context_.report_notice(fmt::format("{} was truncated; reading it from its start", path_));
      offset_ = 0;
    }
    refresh_file();
    return true;
  }
  // If someone else has moved or deleted the file, the server creates it again under the same name.
  const std::optional<FileInfo> named = context_.files.info(path_);
  if (named && named->id != info_.id) unread_names_.push_front(name_);
  list_new_files();
  if (unread_names_.empty()) return false;
  is_closed_ = true;
  refresh_file();
  return true;
}

SeriesReader::Span SeriesReader::find_span() const {
  const auto next = std::ranges::upper_bound(marks_, offset_, {}, &TimeMark::offset);
  const std::uint64_t end = next == marks_.end() ? end_offset_ : std::min(next->offset, end_offset_);
  if (next == marks_.begin()) return {end, 0, offset_ == 0};
  return {end, std::prev(next)->second, std::prev(next)->offset == offset_};
}

bool SeriesReader::is_selected(const Span& span) {
  if (span.second != 0) return context_.range.overlaps(span.second, span.second);
  // A JSON record has its own time.
  if (!context_.range.is_bounded() || output_.encoding == Output::Encoding::json_lines) return true;
  const std::int64_t last_second = get_modified_second(info_);
  const bool overlaps =
      context_.range.overlaps(std::min(previous_modified_second_, last_second), last_second);
  if (!std::exchange(has_reported_missing_index_, true)) {
    context_.report_notice(
        fmt::format("{} has messages without a time index; by the file's times, they are {}", path_,
                    overlaps ? "all included" : "skipped"));
  }
  return overlaps;
}

std::optional<FileSegment> SeriesReader::read_from_file() {
  while (offset_ < end_offset_) {
    const Span span = find_span();
    if (!is_selected(span)) {
      offset_ = span.end;
      continue;
    }
    const std::string_view bytes = read_records(span.end);
    if (bytes.empty()) break;
    sort_second_ = span.second != 0 ? span.second : get_modified_second(info_);
    return FileSegment{bytes, std::exchange(offset_, offset_ + bytes.size()), span.second,
                       span.starts_at_mark};
  }
  return std::nullopt;
}

std::string_view SeriesReader::read_records(std::uint64_t end) {
  const bool is_terminated = output_.add_newlines || output_.encoding != Output::Encoding::text;
  for (std::size_t min_size = 1;;) {
    const std::string_view bytes = file_->read(offset_, min_size).substr(0, end - offset_);
    const bool is_at_end = bytes.size() < min_size || offset_ + bytes.size() == end;
    // In the file that the server is writing, the last record may be incomplete.
    if (is_at_end && (is_closed_ || !is_terminated || end < end_offset_)) return bytes;
    const std::size_t size = output_.encoding == Output::Encoding::thrift_events
                                 ? parse_thrift_events(bytes, offset_, output_.chunk_size, {})
                                 : bytes.rfind('\n') + 1;
    if (size > 0 || is_at_end) return bytes.substr(0, size);
    if (!is_terminated && bytes.size() >= max_unterminated_size) return bytes;
    min_size = 2 * bytes.size() + 4096;
  }
}

}  // namespace scribed
