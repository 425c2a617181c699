#include "api/routes.h"

#include <algorithm>
#include <ranges>

#include "api/output_pattern.h"
#include "fs/path.h"

namespace scribed {

StoreContext Route::context_for(Environment& env, StoreHost& host, std::string_view category) const {
  StoreContext context{env, host, is_shared ? name : std::string(category), is_copied, is_shared};
  context.is_routed = is_routed;
  context.route_fingerprint = fingerprint;
  return context;
}

void Routes::add(Route route) {
  if (route.is_shared) {
    route.is_routed = [table = weak_from_this(), index = all_.size()](std::string_view category) {
      const auto routes = table.lock();
      return routes && std::ranges::contains(routes->find(category), routes->all_[index]);
    };
  }
  const auto& added = all_.emplace_back(std::make_shared<const Route>(std::move(route)));
  if (added->is_shared) shared_[added->name].push_back(added);
  if (added->is_additive) return;
  for (const std::string& pattern : added->patterns) {
    RouteList& list = pattern == "default"     ? defaults_
                      : pattern.ends_with('*') ? prefixes_[pattern.substr(0, pattern.size() - 1)]
                                               : exact_[pattern];
    if (list.empty() || list.back() != added) list.push_back(added);
  }
}

void Routes::merge_additive_routes() {
  RouteList additive;
  std::ranges::copy_if(all_, std::back_inserter(additive), &Route::is_additive);
  // Each additive pattern gets an entry of its own, which starts with the routes that it has had so far.
  for (const auto& route : additive) {
    for (const std::string& pattern : route->patterns) {
      const std::string prefix = pattern.substr(0, pattern.size() - 1);
      if (pattern.ends_with('*')) {
        prefixes_.try_emplace(prefix, find_by_prefix(prefix));
      } else if (pattern != "default") {
        exact_.try_emplace(pattern, find(pattern));
      }
    }
  }
  for (const auto& route : additive) {
    const auto covers_prefix = [&](std::string_view prefix) {
      return std::ranges::any_of(route->patterns, [&](std::string_view pattern) {
        return pattern == "default" ||
               (pattern.ends_with('*') && prefix.starts_with(pattern.substr(0, pattern.size() - 1)));
      });
    };
    for (auto& [name, routes] : exact_) {
      if (covers_prefix(name) || std::ranges::contains(route->patterns, name)) routes.push_back(route);
    }
    for (auto& [prefix, routes] : prefixes_) {
      if (covers_prefix(prefix)) routes.push_back(route);
    }
    if (covers_prefix("")) defaults_.push_back(route);
  }
}

const RouteList& Routes::find(std::string_view category) const {
  const auto exact = exact_.find(category);
  return exact != exact_.end() ? exact->second : find_by_prefix(category);
}

const RouteList& Routes::find_by_prefix(std::string_view category) const {
  // The longest prefix of the category is also a prefix of the nearest key at or below it.
  for (auto above = prefixes_.upper_bound(category); above != prefixes_.begin();
       above = prefixes_.upper_bound(category)) {
    const auto& [prefix, routes] = *std::prev(above);
    if (category.starts_with(prefix)) return routes;
    category = {category.begin(), std::ranges::mismatch(category, prefix).in1};
  }
  return defaults_;
}

RouteList Routes::find_siblings(std::string_view name) const {
  const auto shared = shared_.find(name);
  if (shared == shared_.end()) return {};
  std::set<std::string> patterns;
  for (const auto& route : shared->second) patterns.insert_range(route->patterns);
  RouteList siblings;
  std::ranges::copy_if(all_, std::back_inserter(siblings), [&](const auto& route) {
    return std::ranges::any_of(route->patterns,
                               [&](const auto& pattern) { return patterns.contains(pattern); });
  });
  return siblings;
}

std::vector<std::string> Routes::exact_names() const {
  std::vector<std::string> names;
  names.reserve(exact_.size());
  for (const auto& [name, routes] : exact_) names.push_back(name);
  return names;
}

StoreStatus Routes::describe(const Route& route, std::string_view category,
                             std::optional<std::string> sample_message) const {
  AbsentHost host;
  StoreContext context = route.context_for(env_, host, category);
  context.sample_category = category;
  context.sample_message = std::move(sample_message);
  return route.factory(context)->get_status();
}

StoreStatus Routes::describe(const Route& route) const {
  return describe(route, route.is_copied || route.is_shared ? any_category : route.name);
}

std::vector<Output> Routes::outputs() const {
  std::vector<Output> outputs;
  for (const auto& route : all_) {
    describe(*route).walk([&](const StoreStatus& store) {
      if (store.output) outputs.push_back(*store.output);
    });
  }
  return outputs;
}

void Routes::check(Diagnostics& diagnostics) const {
  check_prefixes(diagnostics);
  check_ids(diagnostics);
  check_outputs(diagnostics);
}

void Routes::check_prefixes(Diagnostics& diagnostics) const {
  const auto has_exclusive_route = [](const std::string& prefix, const RouteList& routes) {
    return !routes.front()->is_additive && std::ranges::contains(routes.front()->patterns, prefix + '*');
  };
  const auto get_exclusive_routes = [](const RouteList& routes) {
    return std::ranges::subrange(routes.begin(), std::ranges::find(routes, true, &Route::is_additive));
  };
  for (const auto& [prefix, routes] : prefixes_) {
    if (!has_exclusive_route(prefix, routes)) continue;
    for (std::size_t length = 0; length < prefix.size(); ++length) {
      const auto shorter = prefixes_.find(std::string_view(prefix).substr(0, length));
      if (shorter == prefixes_.end() || !has_exclusive_route(shorter->first, shorter->second) ||
          std::ranges::equal(get_exclusive_routes(shorter->second), get_exclusive_routes(routes))) {
        continue;
      }
      diagnostics.warning(
          routes.front()->line,
          fmt::format("categories that match {}* go here; Scribe sent them to {}* of {}", prefix,
                      shorter->first, diagnostics.describe_line(shorter->second.front()->line)));
      break;
    }
  }
}

void Routes::check_ids(Diagnostics& diagnostics) const {
  std::map<std::pair<std::string, std::string>, int> lines;  // by id and pattern
  for (const auto& route : all_) {
    if (route->id.empty()) continue;
    for (const std::string& pattern : route->patterns) {
      const int first_line = lines.try_emplace({route->id, pattern}, route->line).first->second;
      if (first_line == route->line) continue;
      diagnostics.error(route->line, fmt::format("the store of {} has id={} too, for the same categories",
                                                 diagnostics.describe_line(first_line), route->id));
    }
  }
}

void Routes::check_outputs(Diagnostics& diagnostics) const {
  // A model's copy can meet another store only for a category named like that store's files or directories.
  std::set<std::string> categories{std::string(any_category)};
  for (const auto& [name, routes] : exact_) categories.insert(name);
  for (const auto& [prefix, routes] : prefixes_) categories.insert(prefix + std::string(any_category));
  for (const Output& output : outputs()) {
    categories.insert(output.base);
    for (const auto component : std::views::split(output.directory, '/'))
      categories.emplace(std::from_range, component);
  }
  std::erase_if(categories, has_wildcard);

  std::map<std::string, int> writers;  // lines by identity
  std::map<std::string, Output> patterns;
  std::set<std::pair<int, int>> reported;
  const auto report = [&](const Output& output, int other_line) {
    const auto [first_line, last_line] = std::minmax(output.line, other_line);
    if (!reported.emplace(first_line, last_line).second) return;
    diagnostics.error(
        last_line, fmt::format("this store and that of {} {} both write {}_*; give one of them "
                               "another file_path or base_filename",
                               diagnostics.describe_line(first_line), is_pattern(output) ? "could" : "would",
                               fill_wildcards(join_path(output.directory, output.base))));
  };
  std::set<std::pair<const Route*, std::string>> seen;  // a shared queue's fixed files are met many times
  for (const std::string& category : categories) {
    for (const auto& route : find(category)) {
      std::set<std::string> of_tree;
      describe(*route, category).walk([&](const StoreStatus& store) {
        if (!store.output) return;
        const std::string identity = identity_of(*store.output);
        const bool is_new_in_tree = of_tree.insert(identity).second;
        if (!seen.emplace(route.get(), identity).second && route->is_shared && is_new_in_tree) return;
        const auto [first, is_new] = writers.emplace(identity, store.output->line);
        if (!is_new) report(*store.output, first->second);
        if (is_pattern(*store.output)) patterns.emplace(identity, *store.output);
      });
    }
  }
  for (const auto& [pattern, output] : patterns) {
    for (const auto& [identity, line] : writers) {
      if (identity != pattern && can_overlap(pattern, identity)) report(output, line);
    }
  }
}

std::string identity_of(const Output& output) {
  const std::string path = join_path(output.directory, output.base);
  const bool is_url = path.contains("://");
  return (is_url ? path : normalize_path(path)) + (output.dated ? "-" : "_");
}

}  // namespace scribed
