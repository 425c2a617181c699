#include "engine/delivery/store_history.h"

namespace scribed {
namespace {

constexpr std::string_view group_prefix = "stores/";

std::string make_group_key(std::uint64_t key) { return ByteWriter().raw(group_prefix).word(key).take(); }

std::vector<StoreIdentity> specialize(std::vector<StoreIdentity> group, std::string_view category) {
  if (category.empty()) return group;
  for (StoreIdentity& identity : group) identity = identity.with_category(category);
  return group;
}

}  // namespace

void StoreHistory::set_routes(std::shared_ptr<const Routes> routes) {
  routes_ = std::move(routes);
  keys_.clear();
}

std::uint64_t StoreHistory::add_group(const RouteList& routes) {
  if (const auto found = keys_.find(routes); found != keys_.end()) return found->second;
  Group group;
  for (const auto& route : routes)
    group.push_back(make_store_identity(route->id, route->fingerprint, routes_->describe(*route)));
  return keys_[routes] = add_group(std::move(group));
}

std::uint64_t StoreHistory::add_group(std::vector<StoreIdentity> identities) {
  ByteWriter out;
  for (const StoreIdentity& identity : identities) identity.encode(out);
  std::string encoded = out.take();
  const std::uint64_t key = hash(encoded);
  if (!journal_.state().contains(make_group_key(key)))
    journal_.change(std::array{StateChange{make_group_key(key), std::move(encoded)}});
  groups_.insert_or_assign(key, std::move(identities));
  return key;
}

const StoreHistory::Group& StoreHistory::get_group(std::uint64_t key) {
  const auto [entry, is_new] = groups_.try_emplace(key);
  const auto stored = is_new ? journal_.state().find(make_group_key(key)) : journal_.state().end();
  if (stored != journal_.state().end()) {
    for (ByteReader in(stored->second); !in.empty();) entry->second.push_back(StoreIdentity::decode(in));
  }
  return entry->second;
}

const StoreIdentity& StoreHistory::get_identity(const StoreReference& store) {
  return get_group(store.group).at(store.index);
}

bool StoreHistory::contains(const StoreReference& store) {
  return store.index < get_group(store.group).size();
}

std::optional<std::size_t> StoreHistory::find_successor(const StoreReference& store, const RouteList& routes,
                                                        std::string_view category) {
  if (routes.empty()) return std::nullopt;
  const std::uint64_t current = add_group(routes);
  if (current == store.group) return store.index;
  if (std::tuple query{store.group, current, std::string(category)}; query != last_query_) {
    last_result_ =
        match_stores(specialize(get_group(store.group), category), specialize(get_group(current), category));
    last_query_ = std::move(query);
  }
  return last_result_.at(store.index);
}

void StoreHistory::erase_groups_except(const std::set<std::uint64_t>& keys) {
  std::vector<StateChange> changes;
  for (const auto& [suffix, value] : entries_under(journal_.state(), group_prefix)) {
    const auto key = ByteReader(suffix).word<std::uint64_t>();
    if (!keys.contains(key)) changes.push_back({make_group_key(key), std::nullopt});
  }
  journal_.change(changes);
  keys_.clear();
  groups_.clear();
}

}  // namespace scribed
