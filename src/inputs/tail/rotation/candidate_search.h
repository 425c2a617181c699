#pragma once

#include <functional>
#include <map>
#include <span>

#include "inputs/tail/context.h"

namespace scribed::tail {

/// A regular file that may hold a generation of a log.
struct Candidate {
  std::string path;
  FileStatus status;

  /// No content of the file was written or copied after this.
  WallTime get_last_write_time() const { return std::max(status.modified, status.created); }
  bool operator==(const Candidate& other) const { return path == other.path && status.id == other.status.id; }
};

/// Finds the files that rotation may have left for a log. It lists each directory once, so that the logs of
/// one resolution pass share the cost. Directories that cannot be listed count as empty.
class CandidateSearch {
 public:
  /// Says whether to return a file. The distance counts the steps up and down from the log's directory.
  using Filter = std::function<bool(const Candidate& candidate, std::size_t distance)>;

  explicit CandidateSearch(Context& context) : context_(context) {}

  /// The files near `log` that are named like it or like one of its rotated files, and its `search_results`;
  /// sorted by path, and without its home.
  std::vector<Candidate> find_related_files(const TailedLog& log);

  /// Applies `filter` to the files near `log` that have any name.
  std::vector<std::string> search_nearby(const TailedLog& log, const Filter& filter);
  /// Applies `filter` to the files that are named like `log`, in directories of its file system by increasing
  /// distance, until it accepts one or the search reaches its limits.
  std::vector<std::string> search_widely(const TailedLog& log, std::size_t max_distance,
                                         const Filter& filter);

 private:
  struct Subdirectory {
    std::string path;
    std::uint64_t device;
  };
  struct Listing {
    std::vector<DirectoryEntry> entries;  // sorted by name
    std::optional<std::vector<Subdirectory>> subdirectories{};
    std::optional<std::vector<Candidate>> unread_files{};
  };

  Listing& get_listing(const std::string& directory);
  std::span<const DirectoryEntry> find_by_prefix(const std::string& directory, std::string_view prefix);
  const std::vector<Subdirectory>& get_subdirectories(const std::string& directory);
  const std::vector<Candidate>& get_unread_files(const std::string& directory);
  /// Whether `directory` has a live log of the same name as `log`, to which its rotated files then belong.
  bool has_namesake(const std::string& directory, const TailedLog& log);
  std::set<std::string> get_nearby_directories(const TailedLog& log);
  std::vector<std::string> find_similar_names(const std::string& directory, const TailedLog& log);

  Context& context_;
  std::map<std::string, Listing> listings_;
};

}  // namespace scribed::tail
