#include "admin/status.h"

#include <algorithm>

namespace scribed {
namespace {

using Table = std::map<std::string, CategoryStatus, std::less<>>;

// Messages wait a moment in any queue. Longer than this, and the store is not keeping up.
constexpr Duration max_usual_wait = std::chrono::seconds(5);

void worsen(CategoryStatus& category, Condition condition) {
  category.condition = std::max(category.condition, condition);
}

void add_queue(CategoryStatus& category, QueueStatus queue) {
  category.backlog_bytes += queue.waiting_bytes;
  category.written_bytes += queue.written_bytes;
  category.age = std::max(category.age, queue.oldest_age);
  if (queue.is_failing || category.last_error.empty()) category.last_error = printable(queue.error);
  if (queue.is_failing) worsen(category, Condition::failing);
  const bool is_unrouted = queue.scope == QueueScope::unrouted && !queue.tree;
  if (queue.oldest_age > max_usual_wait && !is_unrouted) worsen(category, Condition::behind);
  if (!queue.tree) return;
  queue.tree->walk([&](const StoreStatus& store) {
    category.backlog_bytes += store.backlog;
    if (store.backlog > 0) worsen(category, Condition::spooling);
  });
  category.trees.push_back(std::move(queue.tree));
}

/// A store that copes with a failure, as a buffer store does, tells only Health of it.
void add_warning(CategoryStatus& category, const std::vector<std::string>& sorted_warnings) {
  const std::string subject = printable("category " + category.name + ": ");
  const auto found = std::ranges::lower_bound(sorted_warnings, subject);
  if (found == sorted_warnings.end() || !found->starts_with(subject)) return;
  if (category.condition != Condition::failing) {
    // The row has its own backlog figure.
    const std::string text = found->substr(subject.size());
    category.last_error = text.substr(0, text.rfind("; backlog "));
  }
  worsen(category, Condition::warning);
}

void add_routes(CategoryStatus& category, const Routes& routes, const Table& table) {
  const RouteList& found = routes.find(category.name);
  if (found.empty() && category.trees.empty()) worsen(category, Condition::no_route);
  for (const auto& route : found) {
    const auto queue = table.find(route->name);
    if (!route->is_shared || route->name == category.name || queue == table.end()) continue;
    if (std::ranges::count(category.shared_queues, route->name) == 0)
      category.shared_queues.push_back(route->name);
    worsen(category, queue->second.condition);
  }
}

void add_last_errors(ServerStatus& status, Table& table, Health& health) {
  constexpr std::string_view prefix = "category ";
  for (const auto& [subject, error] : health.get_last_errors()) {
    status.last_error_time = std::max(status.last_error_time.value_or(error.time), error.time);
    if (!subject.starts_with(prefix)) continue;
    const auto found = table.find(std::string_view(subject).substr(prefix.size()));
    if (found == table.end()) continue;
    found->second.last_error_time = error.time;
    if (found->second.last_error.empty()) found->second.last_error = printable(error.reason);
  }
}

void add_inputs(ServerStatus& status, Control& control) {
  status.inputs = control.get_inputs();
  status.senders = control.get_senders();
  status.received_bytes = control.get_received_bytes();
  for (const InputStatus& input : status.inputs) status.backlog_bytes += input.details.unread_bytes;
}

}  // namespace

std::string_view name_of(Condition condition) {
  constexpr std::array names{"ok", "no route", "behind", "warning", "spooling", "failing"};
  return names[static_cast<std::size_t>(condition)];
}

std::string_view status_name(Control::Phase phase, bool has_warnings) {
  if (phase == Control::Phase::serving) return has_warnings ? "WARNING" : "ALIVE";
  return phase == Control::Phase::starting ? "STARTING" : "STOPPING";
}

std::string key_of(const CounterInfo& counter) { return replace_all(std::string(counter.name), " ", "_"); }

ServerStatus gather_status(Environment& env, Control& control) {
  std::vector<QueueStatus> queues = control.queues();
  ServerStatus status{.warnings = env.health.get_warnings(),
                      .started_at = control.started_at(),
                      .has_stale_config = control.has_stale_config(),
                      .engine = control.summary(),
                      .memory_bytes = env.memory.used()};
  status.name = status_name(control.phase(), !status.warnings.empty());
  status.host = status.engine.options.host_name;
  status.time = env.clock.wall_time();
  const Counters::Snapshot counters = env.counters.snapshot();
  status.counters = counters.overall;

  Table table;
  const auto row = [&](const std::string& name) -> CategoryStatus& {
    return table.try_emplace(name, CategoryStatus{name}).first->second;
  };
  for (const auto& [name, values] : counters.categories) row(name).counters = values;
  std::set<std::string> shared;
  for (QueueStatus& queue : queues) {
    if (queue.scope == QueueScope::shared) shared.insert(queue.name);
    CategoryStatus& category = row(queue.name);
    add_queue(category, std::move(queue));
  }
  for (auto& [name, category] : table) add_warning(category, status.warnings);
  add_last_errors(status, table, env.health);
  add_inputs(status, control);
  if (const auto space = env.journal_files.get_volume_space(status.engine.options.state_directory))
    status.disk_free_bytes = space->available;
  for (auto& [name, category] : table) {
    if (!shared.contains(name)) add_routes(category, *status.engine.routes, table);
  }

  for (auto& [name, category] : table) {
    status.backlog_bytes += category.backlog_bytes;
    status.age = std::max(status.age, category.age);
    status.categories.push_back(std::move(category));
  }
  const auto rank = [](const CategoryStatus& category) {
    // Anyone can send to made-up categories, and those must not crowd out the real ones.
    return std::pair(category.condition == Condition::no_route ? Condition::ok : category.condition,
                     category.counters[static_cast<std::size_t>(Counter::received_good)]);
  };
  std::ranges::sort(status.categories, [&](const CategoryStatus& a, const CategoryStatus& b) {
    return rank(a) != rank(b) ? rank(a) > rank(b) : a.name < b.name;
  });
  return status;
}

}  // namespace scribed
