#include "inputs/tail/files/file_status.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <memory>

#include "util/descriptor.h"

namespace scribed::tail {
namespace {

using namespace std::chrono_literals;

std::uint64_t to_nanoseconds(const statx_timestamp& time) {
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec;
}

WallTime to_wall_time(const statx_timestamp& time) {
  return WallTime(std::chrono::nanoseconds(to_nanoseconds(time)));
}

/// Sets errno if it returns nothing.
std::optional<FileStatus> query_status(int descriptor, const char* path, int flags) {
  struct statx result{};
  if (statx(descriptor, path, flags, STATX_BASIC_STATS | STATX_BTIME, &result) != 0) return std::nullopt;
  using enum FileStatus::Kind;
  const auto mode = result.stx_mode;
  const std::uint64_t birth = (result.stx_mask & STATX_BTIME) ? to_nanoseconds(result.stx_btime) : 0;
  return FileStatus{.id = {result.stx_ino, birth, makedev(result.stx_dev_major, result.stx_dev_minor)},
                    .kind = S_ISREG(mode)   ? file
                            : S_ISDIR(mode) ? directory
                            : S_ISLNK(mode) ? link
                                            : other,
                    .size = result.stx_size,
                    .modified = to_wall_time(result.stx_mtime),
                    .created = to_wall_time(birth != 0 ? result.stx_btime : result.stx_ctime),
                    .is_deleted = result.stx_nlink == 0};
}

struct DirectoryCloser {
  void operator()(DIR* directory) const { closedir(directory); }
};

}  // namespace

bool is_at_or_after(WallTime timestamp, WallTime time) {
  const bool is_rounded = timestamp.time_since_epoch() % 1s == 0s;
  return is_rounded ? timestamp > time - 2s : timestamp >= time;
}

bool is_not_found_error(int code) { return code == ENOENT || code == ENOTDIR || code == ELOOP; }

std::optional<FileStatus> try_get_path_status(const std::string& path) {
  return query_status(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT);
}

std::optional<FileStatus> try_get_cached_status(const std::string& path) {
  return query_status(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC);
}

std::optional<FileStatus> get_path_status(const std::string& path) {
  const auto status = try_get_path_status(path);
  if (!status && !is_not_found_error(errno)) throw_system_error("stat", "it");
  return status;
}

FileStatus get_descriptor_status(int descriptor) {
  const auto status = query_status(descriptor, "", AT_EMPTY_PATH);
  if (!status && errno == ESTALE) return {.is_deleted = true};  // by another NFS client
  if (!status) throw_system_error("stat", "it");
  return *status;
}

std::vector<DirectoryEntry> list_directory(const std::string& directory) {
  const std::unique_ptr<DIR, DirectoryCloser> stream(opendir(directory.c_str()));
  std::vector<DirectoryEntry> entries;
  while (stream) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (!entry) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") entries.push_back({std::string(name), entry->d_type != DT_REG});
  }
  if (errno != 0 && !is_not_found_error(errno)) throw_system_error("list", "it");
  return entries;
}

}  // namespace scribed::tail
