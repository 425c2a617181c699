#pragma once

#include <deque>
#include <functional>
#include <set>

#include "reader/content_file.h"
#include "reader/time_range.h"
#include "stores/file/file_series.h"
#include "stores/file/time_index.h"

namespace scribed {

/// What the readers of one command share.
struct ReadContext {
  FileSystem& files;
  TimeRange range{};
  bool follows = false;
  bool reads_ahead = true;
  /// A notice qualifies the result. After an error, the rest of that file is skipped.
  std::function<void(const std::string&)> report_notice{};
  std::function<void(const std::string&)> report_error{};
};

/// Consecutive whole records of one file.
struct FileSegment {
  std::string_view bytes;
  std::uint64_t offset = 0;
  /// The second of its messages; 0 if no index has it.
  std::uint32_t second = 0;
  /// Whether a message is known to begin here, and not only a line.
  bool starts_message = false;
};

/// Reads the files of one Output in order, and skips what the index puts outside the time range. Unless it
/// follows, it reads only what existed at its construction.
class SeriesReader {
 public:
  SeriesReader(const ReadContext& context, Output output);

  /// Valid until the next call. Nothing at the end; when following, call it again later.
  std::optional<FileSegment> read_segment();

  /// Of the file of the last segment, without a compression suffix.
  const std::string& get_path() const { return path_; }
  /// The index second of the last segment, or else the modification time of its file.
  std::int64_t get_sort_second() const { return sort_second_; }
  /// Bytes on disk.
  std::uint64_t get_total_size() const { return total_size_; }
  std::uint64_t get_done_size() const { return done_size_ + (file_ ? file_->get_disk_offset() : 0); }

 private:
  /// The bytes from `offset_` that share one mark.
  struct Span {
    std::uint64_t end = 0;
    std::uint32_t second = 0;
    bool starts_at_mark = false;
  };

  void list_new_files();
  void open_file(const FileName& name);
  void close_file();
  /// Reads the size, and then the marks, which the server writes before the data.
  void refresh_file();
  /// At the end of a followed file: returns whether there is more to read.
  bool poll_file();
  Span find_span() const;
  bool is_selected(const Span& span);
  std::optional<FileSegment> read_from_file();
  /// The whole records at `offset_`, up to `end`.
  std::string_view read_records(std::uint64_t end);

  const ReadContext& context_;
  Output output_;
  std::set<FileName> listed_names_;
  std::deque<FileName> unread_names_;
  std::optional<std::uint64_t> last_file_limit_;  // its size at construction, unless following
  std::uint64_t total_size_ = 0;
  std::uint64_t done_size_ = 0;
  std::int64_t previous_modified_second_ = 0;
  std::int64_t sort_second_ = 0;

  // The current file.
  std::unique_ptr<ContentFile> file_;
  FileName name_;
  std::string path_;
  FileInfo info_;
  bool is_compressed_ = false;
  bool is_closed_ = false;  // the server writes no more to it
  bool has_reported_missing_index_ = false;
  std::uint64_t offset_ = 0;
  std::uint64_t end_offset_ = 0;
  std::vector<TimeMark> marks_;
  FileId index_id_;
  std::uint64_t index_offset_ = 0;
};

}  // namespace scribed
