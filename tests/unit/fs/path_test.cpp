#include "fs/path.h"

#include <gtest/gtest.h>

#include <filesystem>

namespace scribed {
namespace {

// Version 0.1.0 computed stored keys with std::filesystem.
TEST(NormalizePath, EqualsTheStandardLibraryOnAllShortPaths) {
  std::vector<std::string> paths{""};
  for (std::size_t index = 0; paths[index].size() < 8; ++index) {
    for (const char character : {'/', '.', 'a'}) paths.push_back(paths[index] + character);
  }
  for (const std::string& path : paths) {
    if (path.find_first_not_of('/') == std::string::npos) continue;  // a key's path always has a file name
    ASSERT_EQ(normalize_path(path), std::filesystem::absolute(path).lexically_normal().string()) << path;
  }
}

}  // namespace
}  // namespace scribed
