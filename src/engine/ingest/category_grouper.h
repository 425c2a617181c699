#pragma once

#include "engine/ingest/router.h"

namespace scribed {

/// Sorts the entries of a call into groups of one category, since all later work is by the group. Each
/// queue's entries keep their order. Loop only.
class CategoryGrouper {
 public:
  struct Group {
    Category* category;  // null if it is dropped without being tracked
    const Entry* entries;
    std::uint32_t count = 0;
    std::uint32_t bytes = 0;         // their weight
    std::uint32_t payload_size = 0;  // as run_size_limit() takes it
    Metadata last_metadata{};
  };

  /// False if there is no room for a new category that has a route. `brought` is that of Router::find().
  bool sort(std::span<const Entry> entries, Router& router, std::size_t& brought);

  /// Of the last sort(), for as long as its entries last.
  std::span<const Group> groups() const { return groups_; }

 private:
  std::uint32_t group_for(Category* category, const Entry& first);
  void gather(std::span<const Entry> entries);

  std::vector<Group> groups_;
  std::vector<std::uint32_t> group_of_entry_;
  std::vector<Entry> gathered_;
};

}  // namespace scribed
