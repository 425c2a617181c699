#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>

#include "api/environment.h"

namespace scribed::tail {

/// The errors and losses of one input's files. Only the first few are named in the status, so that a
/// directory of unreadable files does not flood it.
class FileHealth {
 public:
  explicit FileHealth(Environment& env) : env_(env), overflow_(env.health, "tail") {}

  void raise_error(const std::string& path, std::string_view reason);
  /// Ends the error of `path`, and logs the recovery.
  void clear_error(const std::string& path);
  /// Ends the error of `path` without a log line.
  void withdraw_error(const std::string& path);
  void withdraw_errors_if(const std::function<bool(const std::string& path)>& predicate);

  /// Counts `size` as `bytes lost`, logs it, and shows it in the status for an hour. A `size` of 0 is
  /// unknown.
  void report_loss(const std::string& path, std::string_view category, std::uint64_t size,
                   std::string_view cause);
  void expire_losses();

 private:
  struct Loss {
    TimePoint expiry;
    HealthCondition condition;

    Loss(TimePoint time, Health& health, const std::string& path)
        : expiry(time), condition(health, "tail " + path) {}
  };

  void update_overflow();

  Environment& env_;
  std::map<std::string, HealthCondition> named_errors_;
  std::set<std::string> unnamed_errors_;
  HealthCondition overflow_;
  std::list<Loss> losses_;  // oldest first
};

}  // namespace scribed::tail
