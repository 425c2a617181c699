#include <gtest/gtest.h>

#include <filesystem>

#include "api/routes.h"

namespace scribed {
namespace {

// Stored checkpoints are keyed by these strings. If one changes, an upgrade repeats messages.
TEST(OutputIdentity, EqualsThatOfVersion010) {
  const std::string working_directory = std::filesystem::current_path();
  const std::vector<std::array<std::string, 3>> cases{
      {"/var/log", "web", "/var/log/web"},
      {"/var/log/", "web", "/var/log/web"},
      {"//var//log//", "web", "/var/log/web"},
      {"/var/./log/.", "web", "/var/log/web"},
      {"/var/tmp/../log", "web", "/var/log/web"},
      {"/../../log", "web", "/log/web"},
      {"/var/...", "..web", "/var/.../..web"},
      {"/", "web", "/web"},
      {"/var/log", "", "/var/log"},
      {"/var/log/", "", "/var/log/"},
      {"/var/log", ".", "/var/log/"},
      {"/var/log", "..", "/var/"},
      {"/var", "..", "/"},
      {"", "web", working_directory + "/web"},
      {"./log/", "web", working_directory + "/log/web"},
      {"hdfs://host:8020//log/../x", "web", "hdfs://host:8020//log/../x/web"},
  };
  for (const auto& [directory, base, expected] : cases) {
    EXPECT_EQ(identity_of({.directory = directory, .base = base}), expected + "_") << directory;
    EXPECT_EQ(identity_of({.directory = directory, .base = base, .dated = true}), expected + "-")
        << directory;
  }
}

}  // namespace
}  // namespace scribed
