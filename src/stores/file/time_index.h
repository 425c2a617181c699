#pragma once

// The time index of an output file is a hidden file beside it, with a mark wherever the second of the
// messages changes. It is advisory: it is never synced, no checkpoint refers to it, and its errors never fail
// a write.

#include <span>
#include <vector>

#include "api/metadata.h"
#include "fs/file_system.h"

namespace scribed {

/// From `offset` up to the next mark, all messages have this second of Unix time. 0 is unknown.
struct TimeMark {
  std::uint64_t offset = 0;
  std::uint32_t second = 0;
  bool operator==(const TimeMark&) const = default;
};

inline constexpr std::size_t time_mark_size = 12;

std::uint32_t to_index_second(Timestamp time);

/// Makes the marks of consecutive messages, at one comparison for each.
class TimeMarkCollector {
 public:
  explicit TimeMarkCollector(std::vector<TimeMark>& marks) : marks_(marks) {}

  void add_message(Timestamp time, std::uint64_t offset) {
    if (static_cast<std::uint64_t>(time) - second_start_ < second_length_) [[likely]]
      return;
    second_length_ = 1'000'000'000;
    second_start_ = second_length_ * marks_.emplace_back(offset, to_index_second(time)).second;
  }

 private:
  std::vector<TimeMark>& marks_;
  std::uint64_t second_start_ = 0;
  std::uint64_t second_length_ = 0;  // 0 before the first message
};

/// `path` is an output file, compressed or not.
std::string get_time_index_path(std::string_view path);

/// Adds the marks in `bytes`, a whole number of records, to `marks`, which stay sorted: a mark replaces those
/// at or after its offset, as when a file is written again after a crash. A damaged record is skipped.
void decode_time_marks(std::string_view bytes, std::vector<TimeMark>& marks);

/// `path` is the output file. Ignores errors.
void remove_time_index(FileSystem& files, std::string_view path);

/// Removes the indexes of `base` whose files someone else has deleted or moved. Ignores errors.
void remove_orphaned_time_indexes(FileSystem& files, const std::string& directory, const std::string& base);

/// Appends to the index of one open file. It holds no descriptor, so it never displaces that of a data file.
class TimeIndexWriter {
 public:
  TimeIndexWriter(FileSystem& files, std::string_view data_path) : files_(files), data_path_(data_path) {}

  /// Call it before the messages are written, so that a reader finds a mark for all that it sees. After an
  /// error it removes the index, which would mislead, and begins a new one at a later mark.
  void add_marks(std::span<const TimeMark> marks);

 private:
  FileSystem& files_;
  std::string data_path_;
  std::optional<std::uint32_t> last_second_;
};

}  // namespace scribed
