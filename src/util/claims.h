#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>

namespace scribed {

/// Names that only one store of a server may use at a time. Safe to call from any thread.
class Claims {
 public:
  /// Gives the name back when it is destroyed.
  using Claim = std::shared_ptr<const std::string>;

  /// Null if the name is taken.
  Claim claim(std::string name) {
    std::unique_lock lock(mutex_);
    const auto [at, is_new] = names_.insert(std::move(name));
    lock.unlock();
    if (!is_new) return nullptr;
    return {&*at, [this, place = at](const std::string*) {
              const std::scoped_lock release_lock(mutex_);
              names_.erase(place);
            }};
  }

  bool is_taken(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    return names_.contains(name);
  }

  /// Stands for all files in and below a directory, given by its canonical path.
  static std::string of_directory(const std::string& directory) { return directory + '/'; }

 private:
  std::mutex mutex_;
  std::set<std::string> names_;
};

}  // namespace scribed
