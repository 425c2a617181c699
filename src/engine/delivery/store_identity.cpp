#include "engine/delivery/store_identity.h"

#include <algorithm>
#include <set>

#include "api/routes.h"

namespace scribed {
namespace {

std::set<std::string_view> get_destination_types(const StoreIdentity& store) {
  std::set<std::string_view> types;
  for (const std::string_view destination : store.destinations)
    types.insert(destination.substr(0, destination.find(' ')));
  return types;
}

std::uint64_t count_copies(const StoreStatus& store) {
  if (store.children.empty()) return store.type == "null" || store.type == "spool" ? 0 : 1;
  std::uint64_t count = 0;
  for (const StoreStatus& child : store.children)
    count = store.type == "multi" ? count + count_copies(child) : std::max(count, count_copies(child));
  return count;
}

bool intersects(const std::vector<std::string>& first, const std::vector<std::string>& second) {
  return std::ranges::any_of(
      first, [&](const std::string& item) { return std::ranges::binary_search(second, item); });
}

// The rules, from the strongest evidence to the weakest.

using Rule = bool (*)(const StoreIdentity& previous, const StoreIdentity& current);

bool has_same_id(const StoreIdentity& previous, const StoreIdentity& current) {
  return !previous.id.empty() && previous.id == current.id;
}

bool has_same_config(const StoreIdentity& previous, const StoreIdentity& current) {
  return previous.fingerprint == current.fingerprint;
}

// A buffer store replays whatever its spool holds, so the queue has to follow the spool.
bool has_common_spool(const StoreIdentity& previous, const StoreIdentity& current) {
  return intersects(previous.spools, current.spools);
}

bool has_same_destinations(const StoreIdentity& previous, const StoreIdentity& current) {
  return previous.destinations == current.destinations;
}

// A tree that makes fewer copies has lost a child, to which the backlog may be owed.
bool may_be_replacement(const StoreIdentity& previous, const StoreIdentity& current) {
  return previous.copy_count > 0 && current.copy_count >= previous.copy_count &&
         (previous.id.empty() || current.id.empty());
}

bool has_same_types(const StoreIdentity& previous, const StoreIdentity& current) {
  return may_be_replacement(previous, current) &&
         get_destination_types(previous) == get_destination_types(current);
}

bool has_common_destination(const StoreIdentity& previous, const StoreIdentity& current) {
  return may_be_replacement(previous, current) && intersects(previous.destinations, current.destinations) &&
         (has_same_types(previous, current) ||
          std::ranges::includes(current.destinations, previous.destinations));
}

class Matcher {
 public:
  Matcher(std::span<const StoreIdentity> previous, std::span<const StoreIdentity> current)
      : previous_(previous), current_(current), successors_(previous.size()), is_taken_(current.size()) {}

  std::vector<std::optional<std::size_t>> match() {
    pair_in_order(has_same_id);
    const std::vector<std::size_t> claimants = pair_by_generated_id();
    pair_in_order(has_same_config);
    pair_if_unique(has_common_spool);
    pair_in_order(has_same_destinations);
    // A store that claims a backlog may also continue itself, but it is no candidate for a third store.
    for (const std::size_t index : claimants) is_taken_[index] = true;
    pair_if_unique(has_common_destination);
    pair_if_unique(has_same_types);
    if (count_non_null(previous_) == 1 && count_non_null(current_) == 1) pair_if_unique(may_be_replacement);
    return std::move(successors_);
  }

 private:
  static std::ptrdiff_t count_non_null(std::span<const StoreIdentity> stores) {
    return std::ranges::count(stores, false, &StoreIdentity::is_null);
  }

  bool is_candidate(Rule rule, std::size_t from, std::size_t to) const {
    return !successors_[from] && !is_taken_[to] && rule(previous_[from], current_[to]);
  }

  void pair(std::size_t from, std::size_t to) {
    successors_[from] = to;
    is_taken_[to] = true;
  }

  /// For a rule under which all candidates are equivalent.
  void pair_in_order(Rule rule) {
    for (std::size_t from = 0; from < previous_.size(); ++from) {
      for (std::size_t to = 0; to < current_.size() && !successors_[from]; ++to) {
        if (is_candidate(rule, from, to)) pair(from, to);
      }
    }
  }

  /// Pairs two stores only if each is the other's sole candidate.
  void pair_if_unique(Rule rule) {
    std::vector<std::size_t> from_counts(previous_.size());
    std::vector<std::size_t> to_counts(current_.size());
    std::vector<std::size_t> candidates(previous_.size());
    for (std::size_t from = 0; from < previous_.size(); ++from) {
      for (std::size_t to = 0; to < current_.size() && !successors_[from]; ++to) {
        if (!is_candidate(rule, from, to)) continue;
        ++from_counts[from];
        ++to_counts[to];
        candidates[from] = to;
      }
    }
    for (std::size_t from = 0; from < previous_.size(); ++from) {
      if (from_counts[from] == 1 && to_counts[candidates[from]] == 1) pair(from, candidates[from]);
    }
  }

  /// Returns the indexes of the current stores that it has paired.
  std::vector<std::size_t> pair_by_generated_id() {
    std::vector<std::size_t> claimants;
    for (std::size_t from = 0; from < previous_.size(); ++from) {
      if (successors_[from]) continue;
      const auto found = std::ranges::find(current_, previous_[from].get_effective_id(), &StoreIdentity::id);
      if (found != current_.end()) successors_[from] = claimants.emplace_back(found - current_.begin());
    }
    return claimants;
  }

  std::span<const StoreIdentity> previous_;
  std::span<const StoreIdentity> current_;
  std::vector<std::optional<std::size_t>> successors_;
  std::vector<bool> is_taken_;
};

}  // namespace

std::string StoreIdentity::get_effective_id() const {
  return id.empty() ? fmt::format("{}-{:08x}", type, static_cast<std::uint32_t>(fingerprint)) : id;
}

std::string StoreIdentity::to_string() const {
  if (destinations.empty()) return "null";
  if (destinations.size() == 1) return destinations.front();
  return fmt::format("{} of {} and {} more", type, destinations.front(), destinations.size() - 1);
}

StoreIdentity StoreIdentity::with_category(std::string_view category) const {
  StoreIdentity copy = *this;
  const std::string name = file_name_for(category);
  for (std::vector<std::string>* items : {&copy.destinations, &copy.spools}) {
    for (std::string& item : *items) item = replace_all(std::move(item), any_category, name);
    std::ranges::sort(*items);
  }
  return copy;
}

void StoreIdentity::encode(ByteWriter& out) const {
  out.string(type).string(id).word(fingerprint).varint(copy_count);
  for (const std::vector<std::string>* items : {&destinations, &spools}) {
    out.varint(items->size());
    for (const std::string& item : *items) out.string(item);
  }
}

StoreIdentity StoreIdentity::decode(ByteReader& in) {
  StoreIdentity identity{std::string(in.string()), std::string(in.string()), in.word<std::uint64_t>()};
  identity.copy_count = in.varint();
  for (std::vector<std::string>* items : {&identity.destinations, &identity.spools}) {
    for (std::uint64_t count = in.varint(); count > 0; --count) items->emplace_back(in.string());
  }
  return identity;
}

StoreIdentity make_store_identity(std::string id, std::uint64_t fingerprint, const StoreStatus& description) {
  StoreIdentity identity{description.type, std::move(id), fingerprint};
  description.walk([&](const StoreStatus& store) {
    if (store.type == "spool") {
      if (store.output) identity.spools.push_back(identity_of(*store.output));
    } else if (store.children.empty() && store.type != "null") {
      identity.destinations.push_back(store.type + ' ' + store.target);
    }
  });
  identity.copy_count = count_copies(description);
  std::ranges::sort(identity.destinations);
  std::ranges::sort(identity.spools);
  return identity;
}

StoreIdentity make_unknown_identity(std::uint64_t fingerprint) {
  return {"store", "", fingerprint, {"an earlier store"}};
}

std::vector<std::optional<std::size_t>> match_stores(std::span<const StoreIdentity> previous,
                                                     std::span<const StoreIdentity> current) {
  return Matcher(previous, current).match();
}

}  // namespace scribed
