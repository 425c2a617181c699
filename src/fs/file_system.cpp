#include "fs/file_system.h"

#include "fs/path.h"
#include "util/error.h"

namespace scribed {

void File::truncate(std::uint64_t size) {
  throw Error("cannot truncate a file to {} bytes: the file system does not support it", size);
}

std::vector<std::string> FileSystem::list_with_prefix(const std::string& directory, std::string_view prefix) {
  std::vector<std::string> names;
  for (std::string& name : list(directory)) {
    if (name.starts_with(prefix)) names.push_back(std::move(name));
  }
  return names;
}

void FileSystem::sync_directories(const std::string& directory) {
  boost::filesystem::path path = parse_path(directory);
  for (; path.has_relative_path(); path = path.parent_path()) sync_directory(path.string());
  sync_directory(path.empty() ? "." : path.string());
}

std::string join_path(std::string_view directory, std::string_view name) {
  std::string path(directory);
  if (!path.empty() && !name.empty() && !path.ends_with('/')) path += '/';
  return path.append(name);
}

}  // namespace scribed
