#pragma once

#include <map>
#include <optional>
#include <string>

#include "storage/journal_record.h"

namespace scribed {

/// Whose messages a queue holds. The values are stored.
enum class QueueScope : std::uint8_t {
  category,  // those of one category, for one store
  shared,    // those of all categories of a route with new_thread_per_category=no
  unrouted,  // those of one category that had no route when they arrived
};

/// One store within a stored group of the top-level stores that received the same messages.
struct StoreReference {
  std::uint64_t group = 0;
  std::size_t index = 0;

  bool operator==(const StoreReference&) const = default;
};

/// What identifies a queue from one run, or one config, to the next.
struct QueueDefinition {
  std::string name;  // the category, or the route's name if shared
  QueueScope scope = QueueScope::category;
  std::uint64_t fingerprint = 0;  // of the store's config
  /// The store for which its messages were accepted. Nothing in an unrouted queue, or one of version 0.1.0.
  std::optional<StoreReference> store{};
  /// Keeps a queue from the messages of an earlier one that had its id.
  SequenceNumber first_number = 0;

  bool is_shared() const { return scope == QueueScope::shared; }
};

/// Starts the keys of a queue in the state table.
std::string queue_prefix(QueueId id);

StateChange encode_queue_definition(QueueId id, const QueueDefinition& definition);
std::map<QueueId, QueueDefinition> load_queue_definitions(const StateTable& state);

/// The queue's key for the number below which all its messages are durable in its stores.
inline constexpr std::string_view durable_number_key = "settled";
SequenceNumber load_durable_number(const StateTable& state, QueueId id, const QueueDefinition& definition);

}  // namespace scribed
