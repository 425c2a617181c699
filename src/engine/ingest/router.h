#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "engine/delivery/queue_binder.h"
#include "engine/ingest/unrouted_backlog.h"

namespace scribed {

/// A category that has been seen.
struct Category {
  std::string name;
  QueueIds queue_ids;  // one for each route; without a route, its unrouted queue if it has one
  std::shared_ptr<CounterSet> counters;
  MemoryReservation charge;
  bool has_route = false;
  bool shares_a_queue = false;
  bool was_used = true;     // since the last sweep
  std::uint32_t group = 0;  // the CategoryGrouper's last for it, which may be of an earlier call
};

/// Maps the active categories to their queues, and retires those that are idle. Loop only.
class Router {
 public:
  Router(Environment& env, const EngineOptions& options, QueueTable& queues, QueueBinder& binder);

  void set_routes(std::shared_ptr<const Routes> routes);
  const std::shared_ptr<const Routes>& routes() const { return routes_; }
  /// From now on, no category is added without a call.
  void stop_discovery() { discovered_routes_ = nullptr; }

  /// Null if the category is new and there is no room for another. `new_category_count` counts those of a
  /// sender; the last of the room is kept from one that has brought many.
  Category* find(std::string_view name, std::size_t& new_category_count) {
    const auto found = categories_.find(name);
    return found != categories_.end() ? found->second.get() : add_if_room(name, new_category_count);
  }

  UnroutedBacklog& get_unrouted() { return unrouted_; }
  /// Gives a category that has no route a queue, unless it has one.
  void ensure_unrouted_queue(Category& category);

 private:
  Category* add_if_room(std::string_view name, std::size_t& new_category_count);
  Category& add(const std::string& name, QueueIds queue_ids);
  void discover_categories();
  void schedule_sweep();
  void sweep();
  void retire_idle_categories();

  Environment& env_;
  QueueTable& queues_;
  QueueBinder& binder_;
  UnroutedBacklog unrouted_;
  std::size_t max_memory_;  // that categories may take
  std::size_t used_memory_ = 0;
  std::shared_ptr<const Routes> routes_;
  const Routes* discovered_routes_ = nullptr;  // for which a search's results still count
  // With a copy of the name, which saves a lookup a cache miss.
  boost::unordered_flat_map<std::string, std::unique_ptr<Category>, StringHash, std::equal_to<>> categories_;
  std::vector<Category*> idle_;  // as the last sweep found them
  Timer sweep_timer_;
  Timer retire_timer_;
};

}  // namespace scribed
