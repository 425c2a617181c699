#include "config/system_sources.h"

#include <fcntl.h>
#include <glob.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <memory>

#include "util/descriptor.h"
#include "util/error.h"

namespace scribed {
namespace {

/// Stops one read past max_config_size, so that a device or a huge file is refused quickly.
std::string read_config_file(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_system_error("open", "the file");
  std::string text;
  std::array<char, 65536> buffer;
  for (ssize_t count = 1; count > 0 && text.size() <= max_config_size; text.append(buffer.data(), count)) {
    count = ::read(file.get(), buffer.data(), buffer.size());
    if (count < 0) throw_system_error("read", "the file");
  }
  return text;
}

std::vector<std::string> expand_system_glob(const std::string& pattern) {
  glob_t matches{};
  const std::unique_ptr<glob_t, decltype(&globfree)> guard(&matches, globfree);
  // An unreadable directory is an error, since its files would otherwise be left out silently.
  const auto should_abort = [](const char*, int error) -> int { return error != ENOENT && error != ENOTDIR; };
  const int status = ::glob(pattern.c_str(), GLOB_NOMAGIC | GLOB_NOSORT, should_abort, &matches);
  if (status == GLOB_NOMATCH) return {};
  if (status != 0) throw_system_error("list", pattern);
  std::vector<std::string> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  std::ranges::sort(paths);
  return paths;
}

std::optional<std::string> find_environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value ? std::optional<std::string>(value) : std::nullopt;
}

}  // namespace

ConfigSources make_system_sources() {
  return {expand_system_glob, read_config_file, find_environment_variable};
}

}  // namespace scribed
