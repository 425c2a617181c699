#include "stores/fan_out/child_slots.h"

#include <numeric>

#include "engine/delivery/survey.h"
#include "engine/delivery/tree_builder.h"

namespace scribed {
namespace {

constexpr std::size_t max_positional_slot = 256;

StoreIdentity identify_child(const StoreContext& context, const ChildConfig& child) {
  AbsentHost host;
  StoreContext description{context.env, host, context.category, context.is_copy, context.is_shared};
  description.subdirectory = context.subdirectory;
  description.outer_copies = context.outer_copies;
  return make_store_identity(child.id, child.fingerprint, child.factory(description)->get_status());
}

}  // namespace

ChildSlots::ChildSlots(const StoreContext& context, std::span<const ChildConfig> children)
    : context_(context),
      slots_(children.size()),
      unmatched_spool_(context.env.health, "category " + context.category) {
  std::ranges::iota(slots_, 0);
  if (context.queue.empty()) return;
  std::vector<StoreIdentity> identities;
  for (const ChildConfig& child : children) identities.push_back(identify_child(context, child));
  assign_slots(identities);
  update_health();
}

// The stored value is the next unused slot, then a slot and an identity for each child.
void ChildSlots::assign_slots(const std::vector<StoreIdentity>& identities) {
  const std::string key = context_.key_prefix + "slots" + context_.path;
  std::size_t next_slot = identities.size();
  if (const std::optional<std::string> stored = context_.host.get_value(key)) {
    next_slot = match_stored_children(*stored, identities);
  } else if (identities.size() > 1 && has_changed_since_spooling(context_)) {
    next_slot = vacate_positional_spools();
  }
  ByteWriter out;
  out.varint(next_slot);
  for (std::size_t index = 0; index < slots_.size(); ++index)
    identities[index].encode(out.varint(slots_[index]));
  for (const Entry& entry : unmatched_) entry.identity.encode(out.varint(entry.slot));
  context_.host.put_value(key, out.take());
}

std::size_t ChildSlots::match_stored_children(std::string_view stored,
                                              const std::vector<StoreIdentity>& identities) {
  ByteReader in(stored);
  std::size_t next_slot = in.varint();
  std::vector<std::size_t> previous_slots;
  std::vector<StoreIdentity> previous;
  while (!in.empty()) {
    previous_slots.push_back(in.varint());
    previous.push_back(StoreIdentity::decode(in));
  }
  const auto successors = match_stores(previous, identities);
  std::vector<std::optional<Entry>> predecessors(identities.size());
  for (std::size_t index = 0; index < previous.size(); ++index) {
    Entry entry{previous_slots[index], std::move(previous[index])};
    if (const auto successor = successors[index]) {
      std::optional<Entry>& chosen = predecessors[*successor];
      if (!chosen) {
        chosen = std::move(entry);
        continue;
      }
      // A child that claims a spool by id has two predecessors. Those that come later are older.
      if (has_spool(entry)) std::swap(*chosen, entry);
      entry.is_claimed = true;
    }
    if (has_spool(entry)) unmatched_.push_back(std::move(entry));
  }
  for (std::size_t index = 0; index < slots_.size(); ++index)
    slots_[index] = predecessors[index] ? predecessors[index]->slot : next_slot++;
  return next_slot;
}

// Version 0.1.0 stored no identities, and named spools by position, which the config may have changed.
std::size_t ChildSlots::vacate_positional_spools() {
  std::size_t next_slot = std::max(max_positional_slot, slots_.size());
  for (std::size_t slot = 0, end = next_slot; slot < end; ++slot) {
    Entry entry{slot, make_unknown_identity(hash(context_.path, slot))};
    if (!has_spool(entry)) continue;
    unmatched_.push_back(std::move(entry));
    if (slot < slots_.size()) slots_[slot] = next_slot++;
  }
  return next_slot;
}

bool ChildSlots::has_spool(const Entry& entry) const {
  return has_default_spool(context_.child(std::to_string(entry.slot)));
}

void ChildSlots::update_health() {
  std::erase_if(unmatched_, [this](const Entry& entry) { return !has_spool(entry); });
  if (unmatched_.empty()) return unmatched_spool_.clear();
  const StoreIdentity& identity = unmatched_.front().identity;
  const std::string remedy =
      unmatched_.front().is_claimed
          ? "restart the server once the child's other spool has been delivered"
          : fmt::format("set id={} on the child of the multi store that should deliver it",
                        identity.get_effective_id());
  unmatched_spool_.raise(
      fmt::format("no buffer store uses the spool for {}; {}", identity.to_string(), remedy));
}

}  // namespace scribed
