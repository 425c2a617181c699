#include "inputs/tail/rotation/candidate_search.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "inputs/tail/rotation/naming.h"

namespace scribed::tail {
namespace {

constexpr std::size_t max_nearby_subdirectory_count = 256;
constexpr std::size_t max_unread_file_count = 1000;
constexpr std::size_t max_wide_directory_count = 2000;
constexpr std::size_t max_wide_entry_count = 200'000;

std::optional<Candidate> make_candidate(const std::string& path) {
  const auto status = try_get_path_status(path);
  if (!status || status->kind != FileStatus::Kind::file) return std::nullopt;
  return Candidate{path, *status};
}

/// The schemes of all paths at which generations of `log` have been seen.
std::vector<NamingScheme> get_known_schemes(const TailedLog& log) {
  const Cursor& latest = log.get_latest().cursor;
  std::set<std::string> examples{latest.rotated_path, latest.path};
  if (log.search_results) examples.insert_range(*log.search_results);
  std::vector<NamingScheme> schemes;
  for (const std::string& example : examples) {
    if (!example.empty() && example != log.home)
      schemes.push_back(NamingScheme::from_rotated_path(latest.home, example));
  }
  if (latest.home != log.home) {
    if (auto scheme = NamingScheme::from_link_targets(latest.home, log.home))
      schemes.push_back(std::move(*scheme));
  }
  return schemes;
}

}  // namespace

std::vector<Candidate> CandidateSearch::find_related_files(const TailedLog& log) {
  std::set<std::string> paths;
  if (log.search_results) paths.insert_range(*log.search_results);
  for (const std::string& directory : get_nearby_directories(log))
    paths.insert_range(find_similar_names(directory, log));
  for (const NamingScheme& scheme : get_known_schemes(log)) {
    std::vector<std::string> matches{"/"};
    for (const NamingScheme::Component& component : scheme.get_components()) {
      for (const std::string& directory : std::exchange(matches, {})) {
        if (!component.pattern) {
          matches.push_back(join_path(directory, component.prefix));
          continue;
        }
        for (const DirectoryEntry& entry : find_by_prefix(directory, component.prefix)) {
          if (component.matches(entry.name)) matches.push_back(join_path(directory, entry.name));
        }
      }
    }
    paths.insert_range(matches);
  }
  paths.erase(log.home);

  std::vector<Candidate> candidates;
  for (const std::string& path : paths) {
    if (auto candidate = make_candidate(path)) candidates.push_back(std::move(*candidate));
  }
  return candidates;
}

std::vector<std::string> CandidateSearch::search_nearby(const TailedLog& log, const Filter& filter) {
  std::vector<std::string> paths;
  for (const std::string& directory : get_nearby_directories(log)) {
    for (const Candidate& candidate : get_unread_files(directory)) {
      if (candidate.path != log.home && filter(candidate, 0)) paths.push_back(candidate.path);
    }
  }
  return paths;
}

std::vector<std::string> CandidateSearch::search_widely(const TailedLog& log, std::size_t max_distance,
                                                        const Filter& filter) {
  const std::string start = get_directory(log.get_latest().cursor.home);
  const auto start_status = try_get_path_status(start);
  if (!start_status) return {};
  std::vector<std::pair<std::string, std::size_t>> queue{{start, 0}};
  std::set<std::string> visited{start};
  std::vector<std::string> paths;
  std::size_t entry_count = 0;
  for (std::size_t index = 0; index < queue.size() && paths.empty() && entry_count < max_wide_entry_count;
       ++index) {
    if (context_.stop.stop_requested()) throw Interrupted();
    const auto [directory, distance] = queue[index];
    entry_count += get_listing(directory).entries.size();
    const bool is_ancestor = (start + '/').starts_with(directory == "/" ? directory : directory + '/');
    const bool is_foreign = has_namesake(directory, log);
    if (is_foreign && !is_ancestor) continue;
    for (const std::string& path :
         is_foreign ? std::vector<std::string>() : find_similar_names(directory, log)) {
      const auto candidate = make_candidate(path);
      if (candidate && path != log.home && filter(*candidate, distance)) paths.push_back(path);
    }
    if (distance == max_distance) continue;
    const auto enqueue = [&](const std::string& path, std::uint64_t device) {
      if (device == start_status->id.device && queue.size() < max_wide_directory_count &&
          visited.insert(path).second)
        queue.emplace_back(path, distance + 1);
    };
    if (const auto parent = is_ancestor ? try_get_path_status(get_directory(directory)) : std::nullopt)
      enqueue(get_directory(directory), parent->id.device);
    for (const Subdirectory& subdirectory : get_subdirectories(directory))
      enqueue(subdirectory.path, subdirectory.device);
  }
  return paths;
}

CandidateSearch::Listing& CandidateSearch::get_listing(const std::string& directory) {
  const auto [entry, is_new] = listings_.try_emplace(directory);
  if (!is_new) return entry->second;
  try {
    entry->second.entries = list_directory(directory);
  } catch (const Error&) {  // ignored: the scanner reports the directories that the input needs
  }
  std::ranges::sort(entry->second.entries, {}, &DirectoryEntry::name);
  return entry->second;
}

std::span<const DirectoryEntry> CandidateSearch::find_by_prefix(const std::string& directory,
                                                                std::string_view prefix) {
  return std::ranges::equal_range(
      get_listing(directory).entries, prefix, {},
      [&](const DirectoryEntry& entry) { return std::string_view(entry.name).substr(0, prefix.size()); });
}

const std::vector<CandidateSearch::Subdirectory>& CandidateSearch::get_subdirectories(
    const std::string& directory) {
  Listing& listing = get_listing(directory);
  if (listing.subdirectories) return *listing.subdirectories;
  std::vector<std::pair<WallTime, Subdirectory>> found;
  for (const DirectoryEntry& entry : listing.entries) {
    if (!entry.may_be_directory) continue;
    std::string path = join_path(directory, entry.name);
    auto status = try_get_cached_status(path);
    if (status && status->kind == FileStatus::Kind::link) {
      status = try_get_cached_status(join_path(path, "."));
      if (status) path = real_path(path);
    }
    if (status && status->kind == FileStatus::Kind::directory)
      found.emplace_back(status->modified, Subdirectory{std::move(path), status->id.device});
  }
  // A directory that has just received a rotated file comes first, and so within any limit.
  std::ranges::sort(found, std::greater(), [](const auto& entry) { return entry.first; });
  return listing.subdirectories.emplace(std::from_range, std::views::values(found));
}

const std::vector<Candidate>& CandidateSearch::get_unread_files(const std::string& directory) {
  Listing& listing = get_listing(directory);
  if (listing.unread_files) return *listing.unread_files;
  std::vector<Candidate>& files = listing.unread_files.emplace();
  for (const DirectoryEntry& entry : listing.entries) {
    const std::string path = join_path(directory, entry.name);
    const Generation* file = context_.files.find_by_path(path);
    if (file && !file->is_unread()) continue;
    if (auto candidate = make_candidate(path)) files.push_back(std::move(*candidate));
  }
  std::ranges::sort(files, std::greater(), &Candidate::get_last_write_time);
  files.resize(std::min(files.size(), max_unread_file_count));
  return files;
}

bool CandidateSearch::has_namesake(const std::string& directory, const TailedLog& log) {
  const std::string& home = log.get_latest().cursor.home;
  const std::string_view name = get_file_name(home);
  const auto entries = find_by_prefix(directory, name);
  if (entries.empty() || entries.front().name != name || directory == get_directory(home)) return false;
  // It may be a generation that was moved there under its own name.
  const auto status = try_get_path_status(join_path(directory, name));
  return status && std::ranges::none_of(log.generations, [&](const Generation* file) {
           return file->cursor.id.is_compatible_with(status->id);
         });
}

std::set<std::string> CandidateSearch::get_nearby_directories(const TailedLog& log) {
  const Cursor& latest = log.get_latest().cursor;
  const std::string home_directory = get_directory(latest.home);
  std::set<std::string> directories{home_directory};
  const auto add_with_subdirectories = [&](const std::string& directory) {
    directories.insert(directory);
    for (const Subdirectory& subdirectory :
         get_subdirectories(directory) | std::views::take(max_nearby_subdirectory_count)) {
      if (!has_namesake(subdirectory.path, log)) directories.insert(subdirectory.path);
    }
  };
  add_with_subdirectories(home_directory);
  std::ranges::for_each(context_.options.rotation_directories, add_with_subdirectories);
  if (!latest.rotated_path.empty()) directories.insert(get_directory(latest.rotated_path));
  for (const Generation* file : log.generations) {
    if (file->cursor.home == latest.home) directories.insert(get_directory(file->cursor.path));
  }
  for (const std::string& path : log.search_results.value_or(std::vector<std::string>()))
    directories.insert(get_directory(path));
  return directories;
}

std::vector<std::string> CandidateSearch::find_similar_names(const std::string& directory,
                                                             const TailedLog& log) {
  const std::string_view stem = get_stem(get_file_name(log.get_latest().cursor.home));
  std::vector<std::string> paths;
  for (const DirectoryEntry& entry : find_by_prefix(directory, stem)) {
    if (std::isalnum(static_cast<unsigned char>(entry.name[stem.size()])) == 0)
      paths.push_back(join_path(directory, entry.name));
  }
  return paths;
}

}  // namespace scribed::tail
