#include "engine/ingest/category_grouper.h"

namespace scribed {
namespace {

// Groups are bounded, so that a huge call still reaches a store in bounded batches.
bool has_room(const CategoryGrouper::Group& group) {
  return group.bytes < batch_bytes / 16 && group.count < batch_messages / 8;
}

}  // namespace

bool CategoryGrouper::sort(std::span<const Entry> entries, Router& router, std::size_t& brought) {
  if (group_of_entry_.capacity() > batch_messages) *this = {};
  groups_.clear();
  group_of_entry_.resize(entries.size());
  bool is_in_order = true;
  for (std::size_t i = 0; i < entries.size();) {
    const std::string_view name = entries[i].category;
    Category* const category = name.empty() ? nullptr : router.find(name, brought);
    if (!category && !name.empty() && !router.routes()->find(name).empty()) return false;
    const std::uint32_t index = group_for(category, entries[i]);
    is_in_order &= index + 1 == groups_.size();
    Group& group = groups_[index];
    do {
      group_of_entry_[i] = index;
      const Entry& entry = entries[i++];
      group.bytes += static_cast<std::uint32_t>(weight(entry));
      group.payload_size += static_cast<std::uint32_t>(entry.text.size());
      if (!std::exchange(group.last_metadata, entry.metadata).is_same_object(entry.metadata))
        group.payload_size += static_cast<std::uint32_t>(entry.metadata.get_bytes().size());
      ++group.count;
    } while (i < entries.size() && entries[i].category == name && has_room(group));
  }
  if (!is_in_order) gather(entries);
  return true;
}

std::uint32_t CategoryGrouper::group_for(Category* category, const Entry& first) {
  const auto next = static_cast<std::uint32_t>(groups_.size());
  // In a shared queue, an entry must not overtake those of other categories.
  if (category && !category->shares_a_queue) {
    const std::uint32_t last = category->group;
    if (last < next && groups_[last].category == category && has_room(groups_[last])) return last;
    category->group = next;
  }
  groups_.push_back({category, &first});
  return next;
}

void CategoryGrouper::gather(std::span<const Entry> entries) {
  gathered_.resize(entries.size());
  const Entry* start = gathered_.data();
  for (Group& group : groups_) {
    group.entries = start;
    start += std::exchange(group.count, 0);
  }
  for (std::size_t i = 0; i < entries.size(); ++i) {
    Group& group = groups_[group_of_entry_[i]];
    gathered_[group.entries - gathered_.data() + group.count++] = entries[i];
  }
}

}  // namespace scribed
