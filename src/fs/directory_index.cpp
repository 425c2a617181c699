#include "fs/directory_index.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>

namespace scribed {
namespace {

constexpr Duration index_lifetime = std::chrono::seconds(10);
constexpr std::size_t max_watch_count = 256;
// In a smaller directory, a scan costs about as much as the system calls of a lookup.
constexpr std::size_t min_indexed_name_count = 256;
// Confirming one candidate costs about as much as scanning this many names.
constexpr std::size_t lstat_cost = 8;

/// Follows symbolic links, as a scan does.
std::optional<FileId> get_directory_id(const std::string& directory) {
  struct stat status{};
  if (::stat(directory.c_str(), &status) != 0) return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

/// Whether every change to `directory` passes through this host's kernel.
bool is_on_local_file_system(const std::string& directory) {
  constexpr std::uint32_t zfs_magic = 0x2fc12fc1;
  constexpr auto local_types =
      std::to_array<std::uint32_t>({EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                    TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC, zfs_magic});
  struct statfs volume{};
  return ::statfs(directory.c_str(), &volume) == 0 &&
         std::ranges::contains(local_types, static_cast<std::uint32_t>(volume.f_type));
}

}  // namespace

std::vector<std::string> DirectoryIndex::find_names(FileSystem& files, const std::string& directory,
                                                    std::string_view prefix) {
  const std::optional<FileId> directory_id = get_directory_id(directory);
  std::vector<std::string> matches;

  std::unique_lock lock(mutex_);
  const std::shared_ptr<Entry> entry = directory_id ? find_entry(*directory_id) : nullptr;
  if (entry && entry->state == State::complete) {
    const auto end = entry->names.end();
    for (auto name = entry->names.lower_bound(prefix); name != end && name->starts_with(prefix); ++name)
      matches.push_back(*name);
    lock.unlock();
    std::erase_if(matches, [&](const std::string& name) { return !files.info(join_path(directory, name)); });
    return matches;
  }
  lock.unlock();

  std::vector<std::string> names = files.list(directory);
  std::ranges::copy_if(names, std::back_inserter(matches),
                       [&](const std::string& name) { return name.starts_with(prefix); });
  if (entry && get_directory_id(directory) == directory_id) {
    // The watch preceded the scan, so a name that the scan missed is in an event.
    std::set<std::string, std::less<>> scanned(std::move_iterator(names.begin()),
                                               std::move_iterator(names.end()));
    lock.lock();
    if (entry->state == State::watched) {
      scanned.merge(entry->names);
      entry->names.swap(scanned);
      entry->state = State::complete;
    }
    lock.unlock();
  } else if (names.size() >= std::max(min_indexed_name_count, matches.size() * lstat_cost)) {
    add_watch(directory);
  }
  return matches;
}

void DirectoryIndex::add_watch(const std::string& directory) {
  // The descriptor pins the inode, so the checks and the watch apply to one directory even if it is renamed.
  const Descriptor handle(::open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!handle) return;
  const std::string pinned_path = fmt::format("/proc/self/fd/{}", handle.get());
  const std::optional<FileId> directory_id = get_directory_id(pinned_path);
  if (!directory_id || !is_on_local_file_system(pinned_path)) return;

  const std::scoped_lock lock(mutex_);
  if (!inotify_) inotify_ = Descriptor(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (!inotify_ || entries_.size() >= max_watch_count) return;
  const int watch = ::inotify_add_watch(inotify_.get(), pinned_path.c_str(), IN_CREATE | IN_MOVED_TO);
  if (watch < 0) return;
  if (entries_.empty()) {
    post_delayed_(index_lifetime, [this] {
      const std::scoped_lock expiry_lock(mutex_);
      remove_entries();
    });
  }
  entries_.try_emplace(watch, std::make_shared<Entry>(*directory_id));
}

std::shared_ptr<DirectoryIndex::Entry> DirectoryIndex::find_entry(FileId directory_id) {
  if (!entries_.empty()) read_events();
  for (const auto& [watch, entry] : entries_) {
    if (entry->directory_id == directory_id) return entry;
  }
  return nullptr;
}

void DirectoryIndex::read_events() {
  alignas(inotify_event) std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = ::read(inotify_.get(), buffer.data(), buffer.size())) > 0;) {
    for (const char* position = buffer.data(); position < buffer.data() + size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(position);
      position += sizeof(inotify_event) + event->len;
      if ((event->mask & IN_Q_OVERFLOW) != 0) {
        remove_entries();
      } else if ((event->mask & IN_IGNORED) != 0) {
        entries_.erase(event->wd);  // the directory was removed or unmounted, and its inode may be reused
      } else if (const auto found = entries_.find(event->wd); found != entries_.end() && event->len > 0) {
        found->second->names.emplace(event->name);
      }
    }
  }
}

void DirectoryIndex::remove_entries() {
  for (const auto& [watch, entry] : entries_) ::inotify_rm_watch(inotify_.get(), watch);
  entries_.clear();
}

}  // namespace scribed
