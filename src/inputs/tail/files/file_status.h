#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/clock.h"

namespace scribed::tail {

/// Identifies a file across renames.
struct Identity {
  std::uint64_t inode = 0;
  /// Nanoseconds of Unix time. It distinguishes a reused inode, and is 0 if the file system reports none.
  std::uint64_t birth = 0;
  std::uint64_t device = 0;
  auto operator<=>(const Identity&) const = default;

  /// Whether `other` can be this file after a remount, which may renumber the device and start or stop
  /// reporting birth times. The content has to confirm it.
  bool is_compatible_with(const Identity& other) const {
    return inode == other.inode && (birth == other.birth || birth == 0 || other.birth == 0);
  }
  /// The epoch if it is unknown.
  WallTime get_birth_time() const { return WallTime(std::chrono::nanoseconds(birth)); }
};

struct FileStatus {
  enum class Kind { file, directory, link, other };

  Identity id;
  Kind kind = Kind::other;
  std::uint64_t size = 0;
  WallTime modified{};
  /// The birth time or, without one, the last change of the inode, which is never earlier.
  WallTime created{};
  bool is_deleted = false;

  bool operator==(const FileStatus&) const = default;
};

/// The kernel stamps files from a clock that lags the wall clock by up to this.
inline constexpr Duration timestamp_lag = std::chrono::milliseconds(10);

/// Whether a file's `timestamp` can stand for `time` or later. Some file systems keep only even seconds.
bool is_at_or_after(WallTime timestamp, WallTime time);

/// Does not follow a final link. Nothing if `path` does not exist; throws Error on other failures.
std::optional<FileStatus> get_path_status(const std::string& path);
/// Nothing on any failure.
std::optional<FileStatus> try_get_path_status(const std::string& path);
/// Like try_get_path_status(), but does not wait for the server of a network file system.
std::optional<FileStatus> try_get_cached_status(const std::string& path);
/// Throws Error.
FileStatus get_descriptor_status(int descriptor);

/// Whether errno `code` means that a path does not exist.
bool is_not_found_error(int code);

struct DirectoryEntry {
  std::string name;
  bool may_be_directory = false;
};

/// Unordered; empty if `directory` does not exist. Throws Error on other failures.
std::vector<DirectoryEntry> list_directory(const std::string& directory);

}  // namespace scribed::tail
