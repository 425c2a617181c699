#pragma once

// Decides which store of a new config continues a store of an earlier one, and so gets its backlog.
// Neither position in the config nor run-time status plays a part.

#include "api/store.h"
#include "util/bytes.h"

namespace scribed {

/// What a store tree is, according to its config. Paths of a model hold `any_category`.
struct StoreIdentity {
  std::string type;                         // of the tree's root
  std::string id{};                         // the `id` key, if it is set
  std::uint64_t fingerprint = 0;            // of all keys
  std::vector<std::string> destinations{};  // "TYPE TARGET" of each leaf but null stores, sorted
  std::vector<std::string> spools{};        // sorted
  /// How many destinations get each message. 0 if it discards them all, or if nothing is known of the store.
  std::uint64_t copy_count = 0;

  /// The value of `id` with which another store claims this one's backlog: its own, or a generated one.
  std::string get_effective_id() const;
  /// Whether it discards every message.
  bool is_null() const { return destinations.empty(); }
  /// Such as "network 10.0.0.7:1463".
  std::string to_string() const;
  /// The identity of a model's copy.
  StoreIdentity with_category(std::string_view category) const;

  void encode(ByteWriter& out) const;
  static StoreIdentity decode(ByteReader& in);
};

/// `description` is that of a tree made without a queue.
StoreIdentity make_store_identity(std::string id, std::uint64_t fingerprint, const StoreStatus& description);

/// For a store of which only `fingerprint` was stored. Only that, or its generated id, can match.
StoreIdentity make_unknown_identity(std::uint64_t fingerprint);

/// For each of `previous`, the index of its successor in `current`, or nothing if there is none or the choice
/// is ambiguous. Each list holds the stores that receive the same messages.
std::vector<std::optional<std::size_t>> match_stores(std::span<const StoreIdentity> previous,
                                                     std::span<const StoreIdentity> current);

}  // namespace scribed
