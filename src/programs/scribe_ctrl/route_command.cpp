#include "programs/scribe_ctrl/route_command.h"

#include "admin/json_reports.h"
#include "programs/scribe_ctrl/admin_client.h"
#include "programs/setup/settings.h"
#include "programs/setup/world.h"

namespace scribed {
namespace {

namespace json = boost::json;

std::string describe_location(const json::value& block) {
  return fmt::format("line {}{}", number_at(block, "line"),
                     block.as_object().contains("file") ? " of " + text_at(block, "file") : "");
}

/// Returns whether the sample message, if there is one, gets past the top-level filters.
bool print_filters(const json::value& report) {
  const json::value* const filters = report.as_object().if_contains("filters");
  if (!filters) return true;
  if (filters->as_array().empty()) fmt::print("no <filter> applies to {}\n", text_at(report, "category"));
  bool is_kept = true;
  for (const json::value& filter : filters->as_array()) {
    is_kept = !filter.at("message").is_null();
    fmt::print("the filter of {} {}\n", describe_location(filter),
               is_kept ? "passes on: " + text_at(filter, "message") : "drops the message");
  }
  return is_kept;
}

void print_store(const json::value& route) {
  std::string patterns;
  for (const json::value& pattern : route.at("patterns").as_array())
    patterns += " " + printable(pattern.as_string());
  fmt::print("the store of {}, for{}{}\n", describe_location(route), patterns,
             route.at("shared").as_bool() ? " (one queue for all)" : "");
  for (const std::string& line : draw_tree(route.at("store"))) fmt::print("  {}\n", line);
}

int print_route(const std::string& report, Format format) {
  const json::value parsed = parse_reply(report);
  const json::array& routes = parsed.at("routes").as_array();
  if (format == Format::json) {
    print_json(parsed);
  } else if (!print_filters(parsed)) {
    return 0;
  } else if (routes.empty()) {
    fmt::print("no store takes {}; its messages are dropped, and counted as received bad\n",
               text_at(parsed, "category"));
  } else {
    fmt::print("{} goes to\n", text_at(parsed, "category"));
    for (const json::value& route : routes) print_store(route);
  }
  return routes.empty() ? exit_failed : 0;
}

}  // namespace

int print_route_of_server(const RouteQuery& query, const ServerLocator& server, Format format) {
  std::string report;
  if (query.message) {
    connect_admin(server).getMessageRouteJson(report, query.category, *query.message);
  } else {
    connect_admin(server).getRouteJson(report, query.category);
  }
  return print_route(report, format);
}

int print_route_of_config(const RouteQuery& query, const std::string& path, std::uint16_t port,
                          Format format) {
  World world({.files = 64, .connections = 0});
  Diagnostics diagnostics(path);
  const Settings settings =
      read_settings(path, world.env, world.registry, {port, default_state_dir()}, diagnostics);
  for (const Diagnostics::Problem& problem : diagnostics.problems())
    fmt::print(stderr, "{}\n", diagnostics.format(problem));
  return diagnostics.failed() ? exit_failed
                              : print_route(route_json(*settings.server.routes, settings.source_map,
                                                       query.category, query.message),
                                            format);
}

}  // namespace scribed
