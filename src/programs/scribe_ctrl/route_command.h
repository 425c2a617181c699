#pragma once

// Print the stores that a category reaches, and return the exit status, which is a failure if there are none.

#include <optional>
#include <string>

#include "programs/scribe_ctrl/output.h"
#include "programs/scribe_ctrl/server_locator.h"

namespace scribed {

struct RouteQuery {
  std::string category;
  /// A sample text for the filters.
  std::optional<std::string> message;
};

int print_route_of_server(const RouteQuery& query, const ServerLocator& server, Format format);

/// `port` applies unless the file has one.
int print_route_of_config(const RouteQuery& query, const std::string& path, std::uint16_t port,
                          Format format);

}  // namespace scribed
