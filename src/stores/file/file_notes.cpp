#include "stores/file/file_notes.h"

namespace scribed {

void FileNotes::link_to(const FileName& name) {
  if (!options_.create_symlink) return;
  const std::string& base = options_.base_symlink_name.empty() ? output_.base : options_.base_symlink_name;
  best_effort([&] { files_.link(name.text(), join_path(output_.directory, base + "_current")); });
}

void FileNotes::add_stats(WallTime now, const std::string& path, std::uint64_t bytes, std::uint64_t events) {
  if (!options_.write_stats) return;
  const std::tm time = local_time(now);
  best_effort([&] {
    const std::string stats_path = join_path(output_.directory, "scribe_stats");
    const auto file = files_.open(stats_path, OpenMode::append);
    partial_writes_.write(
        *file, stats_path, file->info().size,
        fmt::format("{}-{:02}-{:02}-{:02}:{:02} wrote <{}> bytes in <{}> events to file <{}>\n",
                    time.tm_year + 1900, time.tm_mon + 1, time.tm_mday, time.tm_hour, time.tm_min, bytes,
                    events, path));
    file->sync();
  });
  partial_writes_.truncate();  // a line of scribe_stats is not tried again
}

void FileNotes::write_meta(const std::string& path, std::uint64_t size, const std::string& successor) const {
  const std::string line = "scribe_meta<new_logfile>: " + successor +
                           (options_.layout.newline_rule == NewlineRule::always ? "\n" : "");
  const std::optional<FileInfo> info = files_.info(path);
  if (!info || !info->regular || info->size < size || info->size > size + line.size()) return;
  const auto file = files_.open(path, OpenMode::overwrite);
  partial_writes_.write(*file, path, size, line);
  file->sync();
  if (size == 0) files_.sync_directory(output_.directory);  // only messages have a new file's name synced
}

void FileNotes::best_effort(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    if (std::exchange(last_failure_, error.what()) != error.what()) log_.warning("{}", error.what());
  }
}

}  // namespace scribed
