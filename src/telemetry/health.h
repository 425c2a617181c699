#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "telemetry/log.h"
#include "util/time.h"

namespace scribed {

class HealthCondition;

/// The conditions that are raised now. The server's status is WARNING while there is any. Thread-safe.
class Health {
 public:
  struct LastError {
    WallTime time;
    std::string reason;
  };

  Health(Log& log, std::function<WallTime()> get_time) : log_(log), get_time_(std::move(get_time)) {}

  /// The last time that each subject was raised, even if it has recovered. The number of subjects is bounded.
  std::map<std::string, LastError> get_last_errors();

  /// One printable line for each raised condition and open incident, sorted.
  std::vector<std::string> get_warnings();

  /// Logs `line` and shows it until `is_open` returns false, for a problem that no component goes on
  /// watching. Does nothing if `line` is shown already. `is_open` is called on any thread.
  void add_incident(std::string_view line, std::function<bool()> is_open);

 private:
  friend class HealthCondition;

  Log& log_;
  std::function<WallTime()> get_time_;
  std::mutex mutex_;
  std::map<std::string, LastError> last_errors_;  // by subject
  std::map<const HealthCondition*, std::string> warnings_;
  std::map<std::string, std::function<bool()>> incidents_;  // by line
};

/// One component's entry in Health, used by one thread at a time. It logs changes only, so it may be raised
/// on every failure and cleared on every success.
class HealthCondition {
 public:
  /// `subject` starts each line, as in "category web".
  HealthCondition(Health& health, std::string subject) : health_(health), subject_(std::move(subject)) {}
  HealthCondition(const HealthCondition&) = delete;
  HealthCondition& operator=(const HealthCondition&) = delete;
  ~HealthCondition() { withdraw(); }

  /// `detail` is for figures that keep changing; a change in it alone is not logged.
  void raise(std::string_view reason, std::string_view detail = {});
  /// Ends the condition, and logs the recovery.
  void clear();
  /// Ends the condition without a log line.
  void withdraw();

  /// Empty unless raised.
  const std::string& reason() const { return reason_; }

 private:
  Health& health_;
  std::string subject_;
  std::string reason_;
};

}  // namespace scribed
