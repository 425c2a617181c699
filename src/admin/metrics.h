#pragma once

#include <set>

#include "admin/status.h"

namespace scribed {

/// Writes Prometheus's text format. Each figure has a family `scribed_X` for the whole server, and one
/// `scribed_category_X` with a `category` label. For one thread at a time.
class Metrics {
 public:
  /// Labels at most `max_categories`: those that are failing, then those of the last scrape, then the
  /// busiest.
  std::string render(const ServerStatus& status, std::size_t max_categories);

 private:
  std::set<std::string> labelled_;
};

}  // namespace scribed
