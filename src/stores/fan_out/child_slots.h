#pragma once

#include "engine/delivery/store_identity.h"

namespace scribed {

/// A child of a multi store, as the config has it.
struct ChildConfig {
  StoreFactory factory;
  std::string id;
  std::uint64_t fingerprint = 0;
};

/// Gives each child of a multi store a number that stays the same when children are added, removed or
/// reordered. The child's streams, checkpoint keys and default spool are named after that *slot*.
class ChildSlots {
 public:
  /// Matches `children` to those that the queue has stored, and stores the result.
  ChildSlots(const StoreContext& context, std::span<const ChildConfig> children);

  std::size_t get_slot(std::size_t child_index) const { return slots_[child_index]; }

  /// Shows WARNING for as long as the default spool of a child without a successor holds messages.
  void update_health();

 private:
  struct Entry {
    std::size_t slot;
    StoreIdentity identity;
    bool is_claimed = false;  // by a child that first delivers another spool
  };

  /// These return the next unused slot.
  std::size_t match_stored_children(std::string_view stored, const std::vector<StoreIdentity>& identities);
  std::size_t vacate_positional_spools();
  void assign_slots(const std::vector<StoreIdentity>& identities);
  bool has_spool(const Entry& entry) const;

  StoreContext context_;
  std::vector<std::size_t> slots_;
  std::vector<Entry> unmatched_;
  HealthCondition unmatched_spool_;
};

}  // namespace scribed
