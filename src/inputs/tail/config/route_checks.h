#pragma once

#include "api/routes.h"
#include "inputs/tail/config/tail_options.h"

namespace scribed::tail {

/// Reports an input that would read the stores' files, or whose lines they would drop.
void check_against_routes(const TailOptions& tail, const Routes& routes, Options& options);

/// Tells the files that this server writes. Reading one would feed the server its own output without end.
class OwnFiles {
 public:
  explicit OwnFiles(const Routes& routes);

  /// `claims` covers the state directory, and stores that a reload has added.
  bool contains(const std::string& path, Claims& claims) const;

 private:
  std::vector<Output> outputs_;
};

}  // namespace scribed::tail
