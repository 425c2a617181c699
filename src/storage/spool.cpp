#include "storage/spool.h"

#include <algorithm>
#include <charconv>
#include <tuple>

#include "storage/damage_report.h"
#include "util/error.h"

namespace scribed {
namespace {

// Scribe takes a file for its own if the name up to the last '_' is its base name. These endings rule that
// out.
constexpr std::string_view our_ending = "_spool";

constexpr std::uint64_t write_back_every = 8 * 1024 * 1024;

/// Sorts Scribe's files (BASE_00007) before ours (BASE.00007_spool), and each kind by number.
struct Name {
  bool ours;
  std::uint64_t number;
  std::string text;
  auto operator<=>(const Name&) const = default;
};

std::optional<Name> parse_name(std::string_view base, std::string_view text) {
  if (!text.starts_with(base) || text.size() == base.size()) return std::nullopt;
  Name name{text[base.size()] == '.', 0, std::string(text)};
  if (!name.ours && text[base.size()] != '_') return std::nullopt;
  const auto [end, error] = std::from_chars(text.begin() + base.size() + 1, text.end(), name.number);
  if (error != std::errc{} || std::string_view(end, text.end()) != (name.ours ? our_ending : ""))
    return std::nullopt;
  return name;
}

}  // namespace

bool Spool::is_file_of(std::string_view base, std::string_view name) {
  return parse_name(base, name).has_value();
}

void Spool::open() {
  const std::scoped_lock lock(mutex_);
  open_locked();
}

void Spool::open_locked() {
  if (opened_) return;
  wait_for_spool_verification(env_, options_.directory, options_.base);
  std::vector<Name> names;
  for (const std::string& text : env_.files.list_with_prefix(options_.directory, options_.base)) {
    if (auto name = parse_name(options_.base, text)) names.push_back(std::move(*name));
    if (text.ends_with(kept_file_suffix) &&
        is_file_of(options_.base, std::string_view(text).substr(0, text.size() - kept_file_suffix.size()))) {
      report_kept_file(env_, join_path(options_.directory, text));
    }
  }
  std::ranges::sort(names);
  parts_.clear();
  total_size_ = 0;
  for (const Name& name : names) attach(name.text);
  for (const auto& [index, part] : parts_) {
    const auto name = parse_name(options_.base, part.file.path.substr(part.file.path.rfind('/') + 1));
    if (name && name->ours) next_name_ = name->number + 1;
  }
  opened_ = true;
}

void Spool::attach(const std::string& name) {
  const std::string path = join_path(options_.directory, name);
  const auto info = env_.files.info(path);
  if (!info || info->size == 0) return;
  if (!info->regular || !info->ours) {
    return env_.log.warning("{} is not replayed: it is not a regular file that our user owns", path);
  }
  const std::unique_ptr<File> handle = env_.files.open(path, OpenMode::read);
  auto file = SpoolFile::inspect(*handle, path, options_.layout);
  if (name.ends_with(our_ending) && (!file || file->scribe)) {
    const std::uint64_t lost = estimate_synced_size(*handle, [](std::string_view) { return true; });
    if (lost > 0) return keep_damaged_file(env_, options_.layout.category, lost, path);
    file.reset();
  }
  if (!file) return env_.log.warning("{} is not replayed: it does not parse as a spool", path);
  total_size_ += file->size;
  parts_.emplace(next_part_++, Part{std::move(*file)});
}

void Spool::append(const MessageBatch& batch) {
  const std::vector<std::string> records = encode_spool_records(batch);
  const std::scoped_lock lock(mutex_);
  throw_if_sync_failed();
  open_locked();
  if (options_.max_total_size > 0 && total_size_ >= options_.max_total_size) {
    throw Error("the spool {} has reached its max_total_size of {}",
                join_path(options_.directory, options_.base), human_bytes(options_.max_total_size));
  }
  if (options_.leaves_journal_headroom) check_journal_headroom(records);
  if (writer_ &&
      (writer_->size() >= options_.file_size || !env_.files.info(parts_.rbegin()->second.file.path))) {
    sync_locked();
    close_file();
  }
  if (!writer_) start_file();
  writer_->append(std::vector<std::string_view>(std::from_range, records));
  unsynced_ = true;
  data_end_ = writer_->size();
  total_size_ += data_end_ - std::exchange(parts_.rbegin()->second.file.size, data_end_);
  if (data_end_ - written_back_ >= write_back_every) {
    writer_->file()->start_sync();
    written_back_ = data_end_;
  }
}

void Spool::check_journal_headroom(const std::vector<std::string>& records) {
  if (!writer_) env_.files.create_directories(options_.directory);
  const std::optional<VolumeSpace> volume = env_.files.get_volume_space(options_.directory);
  if (!volume || volume->device != env_.journal_headroom.device) return;
  std::uint64_t needed = env_.journal_headroom.bytes;
  for (const std::string& record : records) needed += record.size();
  if (volume->available >= needed) return;
  throw Error("no space for the spool {}: the last {} of its volume are reserved for the journal",
              join_path(options_.directory, options_.base), human_bytes(env_.journal_headroom.bytes));
}

void Spool::start_file() {
  env_.files.create_directories(options_.directory);
  std::string path;
  do {
    path = join_path(options_.directory, fmt::format("{}.{:05}{}", options_.base, next_name_++, our_ending));
  } while (env_.files.info(path) || env_.files.info(path + std::string(kept_file_suffix)));
  const FileHeader header{FileKind::spool, env_.random.next()};
  const std::shared_ptr<File> file = env_.files.open(path, OpenMode::create);
  try {
    writer_.emplace(file, header);
  } catch (const std::exception&) {
    env_.files.remove(path);
    throw;
  }
  parts_.emplace(next_part_++, Part{{path, 0, header.salt, std::nullopt}, file});
  data_end_ = written_back_ = 0;
  name_synced_ = false;
}

void Spool::sync() {
  SyncGroup syncs;
  begin_sync(syncs);
  finish_sync();
}

void Spool::begin_sync(SyncGroup& syncs) {
  const std::scoped_lock lock(mutex_);
  begin_sync_locked(syncs);
}

void Spool::finish_sync() {
  const std::scoped_lock lock(mutex_);
  wait_for_sync_locked();
  if (!failed_sync_.empty()) throw Error("{}", std::exchange(failed_sync_, {}));
}

void Spool::sync_locked() {
  SyncGroup syncs;
  begin_sync_locked(syncs);
  wait_for_sync_locked();
  throw_if_sync_failed();
}

void Spool::throw_if_sync_failed() const {
  if (!failed_sync_.empty()) throw Error("{}", failed_sync_);
}

void Spool::begin_sync_locked(SyncGroup& syncs) {
  wait_for_sync_locked();
  if (!std::exchange(unsynced_, false)) return;
  const auto sync = [file = writer_->file(), &files = env_.files,
                     directory = name_synced_ ? std::nullopt : std::optional(options_.directory)] {
    file->sync();
    if (directory) files.sync_directories(*directory);
  };
  sync_ = {syncs.add(sync), writer_->size()};
}

void Spool::wait_for_sync_locked() {
  if (!sync_) return;
  const SyncInFlight sync = *std::exchange(sync_, std::nullopt);
  try {
    sync.task->wait(env_.scheduler);
  } catch (const std::exception& error) {
    failed_sync_ = error.what();
    unsynced_ = false;
    close_file();
    return;
  }
  name_synced_ = true;
  writer_->note_synced(sync.size);
  try {
    writer_->append(std::string_view());
    total_size_ += writer_->size() - std::exchange(parts_.rbegin()->second.file.size, writer_->size());
  } catch (const std::exception&) {
    // ignored: the empty record only helps to tell damage from a torn tail.
  }
}

void Spool::close_file() {
  writer_.reset();
  Part& last = parts_.rbegin()->second;
  if (env_.files.info(last.file.path)) last.handle.reset();
}

SpoolBatch Spool::read(Cursor& cursor, std::size_t max_bytes) {
  const std::scoped_lock lock(mutex_);
  open_locked();
  for (auto at = parts_.lower_bound(cursor.file); at != parts_.end(); ++at) {
    auto& [index, part] = *at;
    if (index != cursor.file) cursor = {index, 0};
    if (part.handle || env_.files.info(part.file.path)) {
      const std::shared_ptr<File> file =
          part.handle ? part.handle : env_.files.open(part.file.path, OpenMode::read);
      SpoolBatch batch =
          part.file.read(*file, cursor.offset, std::min(max_bytes, env_.memory.get_max_read_size()));
      std::size_t size = batch.messages.size() * sizeof(Message);
      for (const std::string& record : batch.storage) size += record.size();
      batch.charge.emplace(env_.memory, size);
      if (!batch.messages.empty() || is_written(index)) return batch;
    } else {
      part.file.damage = {{cursor.offset, part.file.size - cursor.offset}};
    }
    cursor = {index + 1, 0};
  }
  return {};
}

void Spool::release(const Cursor& cursor) {
  const std::scoped_lock lock(mutex_);
  for (auto at = parts_.begin(); at != parts_.end(); at = parts_.erase(at)) {
    const auto& [index, part] = *at;
    const std::uint64_t end = is_written(index) ? data_end_ : part.file.size;
    if (std::tie(cursor.file, cursor.offset) < std::tie(index, end)) break;
    const std::string& path = part.file.path;
    if (const std::uint64_t lost = part.file.damaged_bytes(); lost == 0) {
      env_.files.remove(path);
    } else if (env_.files.info(path)) {
      keep_damaged_file(env_, options_.layout.category, lost, path);
    } else {
      report_lost_bytes(env_, options_.layout.category, lost, path, "the file was removed");
    }
    total_size_ -= part.file.size;
    removal_unsynced_ = true;
    if (is_written(index)) {
      writer_.reset();
      sync_.reset();
      unsynced_ = false;
    }
  }
  if (removal_unsynced_) env_.files.sync_directory(options_.directory);
  removal_unsynced_ = false;
}

std::vector<ManifestEntry> Spool::list_durable_files() {
  const std::scoped_lock lock(mutex_);
  open_locked();
  std::vector<ManifestEntry> entries;
  for (const auto& [index, part] : parts_) {
    const SpoolFile& file = part.file;
    if (file.scribe || !env_.files.info(file.path)) continue;
    const std::uint64_t size = find_synced_size(*env_.files.open(file.path, OpenMode::read), file.id);
    if (size > 0)
      entries.push_back(
          {file.path, {FileKind::spool, file.id, {}, file.version}, size, options_.layout.category});
  }
  return entries;
}

void Spool::sync_removals() { env_.files.sync_directory(options_.directory); }

Spool::Cursor Spool::end() const {
  const std::scoped_lock lock(mutex_);
  return writer_ ? Cursor{next_part_ - 1, writer_->size()} : Cursor{next_part_, 0};
}

bool Spool::empty() const {
  const std::scoped_lock lock(mutex_);
  return parts_.empty() && !removal_unsynced_;
}

std::uint64_t Spool::bytes_after(const Cursor& cursor) const {
  const std::scoped_lock lock(mutex_);
  std::uint64_t bytes = total_size_;
  for (const auto& [index, part] : parts_) {
    if (index > cursor.file) break;
    bytes -= index < cursor.file ? part.file.size : std::min(cursor.offset, part.file.size);
  }
  return bytes;
}

}  // namespace scribed
