#pragma once

#include <map>

#include "api/environment.h"
#include "util/descriptor.h"

namespace scribed {

/// The subdirectory of `state_dir` that one server uses. It is named after the port on which it was created,
/// and from then on follows its config file, which it records in the file `owner`.
class StateDirectory {
 public:
  /// Finds or creates the directory, and locks it for the lifetime of the object. Throws if another server
  /// uses it.
  StateDirectory(Environment& env, std::string state_dir, const std::string& config_path, std::uint16_t port);

  const std::string& get_path() const { return path_; }

  /// Shows WARNING for each other directory in `state_dir` that no server uses and that holds undelivered
  /// messages, and for such a directory of the same config file in `default_state_dir`.
  void report_abandoned_directories(const std::string& default_state_dir);

 private:
  struct Owner {
    std::uint16_t port = 0;
    std::string config_path;  // empty in a directory of version 0.1.0

    bool operator==(const Owner&) const = default;
  };

  static std::map<std::string, Owner> list_directories(const std::string& state_dir);
  bool has_same_config(const Owner& other) const;
  std::string select_directory() const;
  void save_owner();
  void report_if_abandoned(const std::string& path, const Owner& owner);

  Environment& env_;
  std::string state_dir_;
  Owner owner_;
  std::string path_;
  Descriptor lock_;
  std::map<std::string, std::int64_t> inspected_versions_;  // by path
};

}  // namespace scribed
