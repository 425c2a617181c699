#include "engine/delivery/queue_binder.h"

#include <algorithm>

namespace scribed {
namespace {

constexpr Duration max_wait_for_old_trees = std::chrono::seconds(1);

constexpr Executor orphan_executor{100, 2};
constexpr std::uint64_t first_route_executor = orphan_executor.id + StoreQueue::executor_count;
// The executors of one local route leave threads to the others. Remote ones are also limited by endpoint.
constexpr std::size_t min_local_concurrency = 4;
constexpr std::size_t max_local_concurrency = 12;
constexpr std::size_t remote_concurrency = 16;

/// Whether a store of `routes` uses `spool` for the queue called `name`, or for a shared queue.
bool is_spool_configured(const Routes& routes, const std::string& name, const Output& spool) {
  bool is_found = false;
  for (const auto& route : routes.all()) {
    if (!route->is_shared && !std::ranges::contains(routes.find(name), route)) continue;
    routes.describe(*route, name).walk([&](const StoreStatus& store) {
      is_found |= store.output && store.output->is_spool && identity_of(*store.output) == identity_of(spool);
    });
  }
  return is_found;
}

}  // namespace

QueueBinder::QueueBinder(QueueServices& services, QueueTable& queues, RequestSink& move_sink)
    : services_(services), queues_(queues), move_sink_(move_sink), history_(services.journal) {}

QueueBinder::Bindings QueueBinder::set_routes(std::shared_ptr<const Routes> routes) {
  routes_ = std::move(routes);
  history_.set_routes(routes_);
  shared_queues_.clear();
  orphans_.clear();
  retiring_orphans_.clear();
  services_.open_time = services_.env.clock.now() + max_wait_for_old_trees;
  identify_unknown_stores();
  assign_executors();

  Bindings bindings;
  Predecessors predecessors;
  std::vector<StoreQueue*> unrouted;
  queues_.for_each([&](StoreQueue& queue) {
    const QueueDefinition& definition = queue.definition();
    if (!definition.is_shared()) bindings.categories.try_emplace(definition.name);
    if (definition.scope == QueueScope::unrouted) return unrouted.push_back(&queue);
    predecessors.emplace(std::pair(find_route_to_bind(definition), definition.name), &queue);
  });
  for (std::string& name : routes_->exact_names()) bindings.categories.try_emplace(std::move(name));
  attach_unrouted_queues(unrouted, predecessors);

  bind_shared_queues(predecessors);
  for (auto& [name, ids] : bindings.categories) ids = bind_category(name, predecessors);
  for (const auto& [key, queue] : predecessors) bind_orphan(*queue);
  for (StoreQueue* queue : unrouted) {
    if (routes_->find(queue->definition().name).empty() && queue->backlog() > 0) {
      bindings.unrouted.push_back(queue->id());
    } else {
      bind_orphan(*queue);
    }
  }
  erase_unused_identities();
  if (retiring_orphans_.empty()) open_new_trees();
  return bindings;
}

// Version 0.1.0 stored only a fingerprint, which recognises a store whose config has not changed.
void QueueBinder::identify_unknown_stores() {
  std::map<std::pair<QueueScope, std::string>, std::vector<StoreQueue*>> siblings;
  queues_.for_each([&](StoreQueue& queue) {
    const QueueDefinition& definition = queue.definition();
    const bool is_known = definition.store && history_.contains(*definition.store);
    if (!is_known && definition.scope != QueueScope::unrouted)
      siblings[{definition.scope, definition.name}].push_back(&queue);
  });
  for (const auto& [key, queues] : siblings) {
    std::vector<StoreIdentity> identities;
    for (const StoreQueue* queue : queues)
      identities.push_back(make_unknown_identity(queue->definition().fingerprint));
    const std::uint64_t group = history_.add_group(std::move(identities));
    for (std::size_t index = 0; index < queues.size(); ++index)
      queues[index]->set_store(key.first, {group, index}, queues[index]->definition().fingerprint);
  }
}

void QueueBinder::assign_executors() {
  const RouteList& all = routes_->all();
  const std::size_t local_width = std::clamp(2 * max_local_concurrency / std::max<std::size_t>(all.size(), 1),
                                             min_local_concurrency, max_local_concurrency);
  executors_.clear();
  routes_fingerprint_ = 0;
  for (const auto& route : all) {
    Executor executor{first_route_executor + StoreQueue::executor_count * executors_.size(), local_width};
    routes_->describe(*route).walk([&](const StoreStatus& store) {
      if (store.remote)
        executor = {executor.id, remote_concurrency, WorkClass::remote,
                    hash(store.target, executor.endpoint)};
    });
    executors_.emplace(route.get(), executor);
    routes_fingerprint_ = mix(routes_fingerprint_, route->fingerprint + (route->is_shared ? 1 : 0));
  }
}

/// The successor of the queue's store, if the queue can go on as that route's queue.
const Route* QueueBinder::find_route_to_bind(const QueueDefinition& definition) {
  const bool is_shared = definition.is_shared();
  const RouteList siblings = is_shared ? routes_->find_siblings(definition.name) : RouteList();
  const RouteList& group = is_shared ? siblings : routes_->find(definition.name);
  const auto index = history_.find_successor(*definition.store, group, is_shared ? "" : definition.name);
  return index && group[*index]->is_shared == is_shared ? group[*index].get() : nullptr;
}

// An unrouted queue becomes the queue of its category's only store, which needs no copy and so no disk space.
// That is not possible while another queue may hold older messages of the category.
void QueueBinder::attach_unrouted_queues(std::vector<StoreQueue*>& unrouted, Predecessors& predecessors) {
  const bool has_shared_orphan = std::ranges::any_of(predecessors, [](const auto& entry) {
    return !entry.first.first && entry.second->definition().is_shared();
  });
  std::erase_if(unrouted, [&](StoreQueue* queue) {
    const std::string& name = queue->definition().name;
    const RouteList& group = routes_->find(name);
    if (has_shared_orphan || queue->is_bound() || group.size() != 1 || group.front()->is_shared ||
        predecessors.contains({group.front().get(), name})) {
      return false;
    }
    predecessors.emplace(std::pair(group.front().get(), name), queue);
    return true;
  });
}

void QueueBinder::bind_shared_queues(Predecessors& predecessors) {
  for (const auto& route : routes_->all()) {
    if (!route->is_shared || shared_queues_.contains(route.get())) continue;
    const RouteList group = routes_->find_siblings(route->name);
    for (std::size_t index = 0; index < group.size(); ++index) {
      if (group[index]->is_shared && group[index]->name == route->name)
        shared_queues_[group[index].get()] = bind(route->name, group, index, predecessors);
    }
  }
}

QueueIds QueueBinder::bind_new_category(const std::string& name) {
  Predecessors none;
  return bind_category(name, none);
}

QueueIds QueueBinder::bind_category(const std::string& name, Predecessors& predecessors) {
  const RouteList& group = routes_->find(name);
  QueueIds ids;
  for (std::size_t index = 0; index < group.size(); ++index) {
    const Route* const route = group[index].get();
    ids.push_back(route->is_shared ? shared_queues_.at(route) : bind(name, group, index, predecessors));
  }
  return ids;
}

// A store that claims a backlog can have several predecessors. The oldest goes on, and the others become
// orphans that move their messages behind its own.
QueueId QueueBinder::bind(const std::string& name, const RouteList& group, std::size_t index,
                          Predecessors& predecessors) {
  const std::shared_ptr<const Route>& route = group[index];
  const QueueScope scope = route->is_shared ? QueueScope::shared : QueueScope::category;
  const StoreReference store{history_.add_group(group), index};
  const auto [first, last] = predecessors.equal_range({route.get(), name});
  const auto oldest = std::ranges::min_element(
      first, last, {}, [](const auto& entry) { return entry.second->definition().first_number; });
  StoreQueue& queue = oldest != last ? *predecessors.extract(oldest).mapped()
                                     : queues_.create({name, scope, route->fingerprint, store});
  queue.set_store(scope, store, route->fingerprint);
  queue.bind(route, executors_.at(route.get()));
  return queue.id();
}

void QueueBinder::bind_orphan(StoreQueue& queue) {
  const QueueDefinition& definition = queue.definition();
  Route route{
      .name = definition.name, .is_shared = definition.is_shared(), .fingerprint = routes_fingerprint_};
  route.is_orphan = true;
  route.factory = [this, id = queue.id()](const StoreContext& context) {
    return make_orphan_store(context, id, move_sink_,
                             [this, id](std::string_view category) { return get_disposition(id, category); });
  };
  route.is_spool_reassigned = [routes = routes_, name = definition.name](const Output& spool) {
    return is_spool_configured(*routes, name, spool);
  };
  queue.bind(std::make_shared<const Route>(std::move(route)), orphan_executor);
  orphans_.push_back(queue.id());
  if (queue.has_old_tree() && can_move(queue)) retiring_orphans_.insert(queue.id());
}

void QueueBinder::on_progress(const StoreQueue& queue) {
  if (!queue.has_old_tree() && retiring_orphans_.erase(queue.id()) > 0 && retiring_orphans_.empty())
    open_new_trees();
}

void QueueBinder::open_new_trees() {
  services_.open_time = immediately;
  queues_.for_each([](StoreQueue& queue) { queue.poll(); });
}

bool QueueBinder::can_move(const StoreQueue& orphan) {
  return orphan.definition().is_shared() ||
         get_disposition(orphan.id(), orphan.definition().name).action == Disposition::Action::move;
}

QueueIds QueueBinder::select_move_targets(QueueId orphan, std::string_view category,
                                          const QueueIds& targets) {
  const RouteList& group = routes_->find(category);
  const std::optional<StoreReference>& store = queues_.get(orphan).definition().store;
  if (group.empty() || !queues_.get(orphan).is_orphan()) return {};
  if (!store) return targets;
  const std::optional<std::size_t> index = history_.find_successor(*store, group, category);
  return index ? QueueIds{targets[*index]} : QueueIds{};
}

Disposition QueueBinder::get_disposition(QueueId orphan, std::string_view category) {
  using enum Disposition::Action;
  // A task of the orphan's tree may still be running when a reload has bound the queue again.
  if (!queues_.get(orphan).is_orphan()) return {keep, "the queue is being bound to its new store"};
  const std::optional<StoreReference>& store = queues_.get(orphan).definition().store;
  const RouteList& group = routes_->find(category);
  if (store ? history_.find_successor(*store, group, category).has_value() : !group.empty()) return {move};
  if (store && history_.get_identity(*store).is_null()) return {discard};
  if (group.empty()) {
    return {keep,
            fmt::format("stored messages of {} have lost their route; they are kept until the config has "
                        "a store for them",
                        category)};
  }
  const StoreIdentity identity = history_.get_identity(*store).with_category(category);
  return {keep, fmt::format("stored messages of {} have lost their route to {}; they are kept until you set "
                            "id={} on the store that should get them",
                            category, identity.to_string(), identity.get_effective_id())};
}

void QueueBinder::erase_empty_orphans() {
  std::erase_if(orphans_, [this](QueueId id) {
    if (!queues_.get(id).is_at_rest()) return false;
    queues_.erase(id);
    return true;
  });
}

void QueueBinder::erase_unused_identities() {
  std::set<std::uint64_t> used;
  queues_.for_each([&](const StoreQueue& queue) {
    if (queue.definition().store) used.insert(queue.definition().store->group);
  });
  history_.erase_groups_except(used);
}

}  // namespace scribed
