#include "inputs/journald/journal_reader.h"

#include <systemd/sd-journal.h>

#include <cstdlib>
#include <limits>

#include "util/descriptor.h"

namespace scribed::journald {

JournalReader::JournalReader(const std::string& directory, std::span<const std::string> units)
    : name_(directory.empty() ? "the system journal" : "the journal in " + directory),
      journal_(nullptr, sd_journal_close) {
  check_result(directory.empty() ? sd_journal_open(std::out_ptr(journal_), SD_JOURNAL_LOCAL_ONLY)
                                 : sd_journal_open_directory(std::out_ptr(journal_), directory.c_str(), 0),
               "open");
  // By default, libsystemd may truncate a field at 64 KiB.
  check_result(sd_journal_set_data_threshold(journal_.get(), 0), "configure");
  // This starts inotify, before the first read so that no new file is missed.
  check_result(sd_journal_get_fd(journal_.get()), "watch");
  for (const std::string& unit : units) {
    add_match("_SYSTEMD_UNIT=" + unit);
    check_result(sd_journal_add_disjunction(journal_.get()), "filter");
    // What systemd itself logs about the unit.
    add_match("_PID=1");
    add_match("UNIT=" + unit);
    check_result(sd_journal_add_disjunction(journal_.get()), "filter");
  }
}

bool JournalReader::seek_after(const std::string& cursor) {
  check_result(sd_journal_seek_cursor(journal_.get(), cursor.c_str()), "seek in");
  if (!advance()) return false;
  is_ahead_ = check_result(sd_journal_test_cursor(journal_.get(), cursor.c_str()), "seek in") == 0;
  return !is_ahead_;
}

bool JournalReader::advance() {
  return std::exchange(is_ahead_, false) || check_result(sd_journal_next(journal_.get()), "read") > 0;
}

void JournalReader::wait_for_change(Duration timeout) {
  check_result(sd_journal_wait(journal_.get(), timeout / std::chrono::microseconds(1)), "watch");
}

void JournalReader::process_changes() { check_result(sd_journal_process(journal_.get()), "watch"); }

bool JournalReader::has_files() const {
  std::uint64_t size = 0;
  return sd_journal_get_usage(journal_.get(), &size) < 0 || size > 0;
}

std::string JournalReader::get_cursor() const {
  std::unique_ptr<char, void (*)(void*)> cursor(nullptr, std::free);
  check_result(sd_journal_get_cursor(journal_.get(), std::out_ptr(cursor)), "read the cursor of");
  return cursor.get();
}

Timestamp JournalReader::get_time() const {
  std::uint64_t microseconds = 0;
  if (sd_journal_get_realtime_usec(journal_.get(), &microseconds) < 0 ||
      microseconds > std::numeric_limits<Timestamp>::max() / 1000)
    return 0;
  return static_cast<Timestamp>(microseconds) * 1000;
}

bool JournalReader::read_fields(Arena& arena, std::vector<Attribute>& fields) const {
  fields.clear();
  const void* data = nullptr;
  std::size_t size = 0;
  int result = 0;
  sd_journal_restart_data(journal_.get());
  while ((result = sd_journal_enumerate_available_data(journal_.get(), &data, &size)) > 0) {
    const std::string_view field = arena.copy({static_cast<const char*>(data), size});
    if (const std::size_t equals = field.find('='); equals != std::string_view::npos)
      fields.push_back({field.substr(0, equals), field.substr(equals + 1)});
  }
  return result == 0;
}

void JournalReader::add_match(const std::string& match) {
  check_result(sd_journal_add_match(journal_.get(), match.data(), match.size()), "filter");
}

int JournalReader::check_result(int result, std::string_view action) const {
  if (result < 0) throw_system_error(action, name_, -result);
  return result;
}

}  // namespace scribed::journald
