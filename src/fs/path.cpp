#include "fs/path.h"

#include <boost/filesystem/operations.hpp>

namespace scribed {

boost::filesystem::path parse_path(std::string_view text) {
  while (text.starts_with("//")) text.remove_prefix(1);
  return std::string(text);
}

// Not lexically_normal(), which keeps `/..` and treats trailing slashes differently between Boost versions.
std::string normalize_path(std::string_view text) {
  boost::filesystem::path result = text.starts_with('/') ? "/" : boost::filesystem::current_path();
  bool has_trailing_slash = false;
  for (const boost::filesystem::path& component : parse_path(text).relative_path()) {
    has_trailing_slash = component.empty() || component == "." || component == "..";
    if (!has_trailing_slash) result /= component;
    if (component == ".." && result.has_relative_path()) result = result.parent_path();
  }
  return has_trailing_slash && result.has_relative_path() ? result.string() + '/' : result.string();
}

}  // namespace scribed
