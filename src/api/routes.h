#pragma once

#include <map>

#include "api/store.h"
#include "config/diagnostics.h"

namespace scribed {

struct FilterChain;

struct QueueOptions {
  std::uint64_t target_write_size = 16384;
  Duration max_write_interval = std::chrono::seconds(1);
  bool must_succeed = true;
};

/// A top-level store of the config.
struct Route {
  /// Exact names, prefixes that end in '*', and "default".
  std::vector<std::string> patterns;
  /// What a shared queue is called.
  std::string name;
  /// Each category gets a copy.
  bool is_copied = false;
  /// All its categories use one queue.
  bool is_shared = false;
  QueueOptions queue{};
  StoreFactory factory{};
  std::uint64_t fingerprint = 0;
  int line = 0;
  std::string type{};  // of its top store
  /// Set by Routes::add() for a shared queue; see StoreContext.
  std::function<bool(std::string_view category)> is_routed{};
  std::string id{};
  /// It gets its categories in addition to the routes that would get them without it.
  bool is_additive = false;
  /// It stands in for the route of a queue that the config no longer has.
  bool is_orphan = false;
  /// For such a route: whether a spool that the queue once had now belongs to another.
  std::function<bool(const Output& spool)> is_spool_reassigned{};

  StoreContext context_for(Environment& env, StoreHost& host, std::string_view category) const;
};

using RouteList = std::vector<std::shared_ptr<const Route>>;

/// Which stores take which category. Immutable once built, and then safe to use from any thread.
class Routes : public std::enable_shared_from_this<Routes> {
 public:
  explicit Routes(Environment& env) : env_(env) {}

  void add(Route route);

  /// Call it once, after the last add(). Until then, find() ignores additive routes.
  void merge_additive_routes();

  /// The top-level <filter> blocks, which messages pass before they are routed. Null if there are none.
  const std::shared_ptr<const FilterChain>& get_filters() const { return filters_; }
  void set_filters(std::shared_ptr<const FilterChain> filters) { filters_ = std::move(filters); }

  /// The stores of the exact name, or else of the longest prefix, or else the default ones; and then every
  /// additive store that matches.
  const RouteList& find(std::string_view category) const;

  /// The shared routes called `name`, and the routes that have a pattern in common with them.
  RouteList find_siblings(std::string_view name) const;

  const RouteList& all() const { return all_; }
  std::vector<std::string> exact_names() const;

  /// The tree that `route` makes for `category`, which may be `any_category`. Touches no file.
  StoreStatus describe(const Route& route, std::string_view category,
                       std::optional<std::string> sample_message = {}) const;

  /// The same for any category of `route`.
  StoreStatus describe(const Route& route) const;

  /// The files of all stores. Those of models hold `any_category`.
  std::vector<Output> outputs() const;

  /// Reports stores that would write the same files or have the same id, and prefixes that Scribe ranked
  /// otherwise.
  void check(Diagnostics& diagnostics) const;

 private:
  using Table = std::map<std::string, RouteList, std::less<>>;

  const RouteList& find_by_prefix(std::string_view category) const;
  void check_prefixes(Diagnostics& diagnostics) const;
  void check_ids(Diagnostics& diagnostics) const;
  void check_outputs(Diagnostics& diagnostics) const;

  Environment& env_;
  RouteList all_;
  Table exact_;
  Table prefixes_;
  RouteList defaults_;
  Table shared_;  // by name
  std::shared_ptr<const FilterChain> filters_;
};

/// Equal for two outputs that would use the same file names.
std::string identity_of(const Output& output);

}  // namespace scribed
