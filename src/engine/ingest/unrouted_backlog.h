#pragma once

#include <set>

#include "api/environment.h"
#include "engine/server_config.h"

namespace scribed {

/// Accounts for the messages that wait on disk for a route, and shows them in the status. Loop only.
class UnroutedBacklog {
 public:
  UnroutedBacklog(Environment& env, const EngineOptions& options);

  /// Starts the account anew, for another config.
  void reset();
  void add(const std::string& category, std::uint64_t byte_count);

  /// Whether the config asks to keep such messages.
  bool is_enabled() const { return options_.unrouted == UnroutedPolicy::keep; }
  /// Whether messages of `category` may be added.
  bool has_room(std::string_view category) const;

 private:
  bool is_full() const { return byte_count_ >= options_.unrouted_max_size; }
  bool has_max_categories() const;
  void update_health();

  Environment& env_;
  const EngineOptions& options_;
  std::set<std::string, std::less<>> categories_;
  std::vector<std::string_view> first_categories_;  // those that the warning names
  std::uint64_t byte_count_ = 0;
  TimePoint next_health_update_{};
  Timer health_timer_;
  HealthCondition condition_;
};

}  // namespace scribed
