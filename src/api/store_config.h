#pragma once

#include "api/registry.h"

namespace scribed {

/// A Scribe server that a store of the config sends to.
struct UpstreamSpec {
  std::string host;
  std::uint16_t port = 0;
  int line = 0;
};

/// What the stores of one config have in common.
struct ConfigScope {
  const Registry& registry;
  Diagnostics& diagnostics;
  /// A directory of the server's own, for a store that must keep files and was given no place.
  std::string state_directory{};
  Duration check_interval{};
  std::uint64_t max_memory = 0;
  KeyCatalog key_catalog{};
  /// Collects the upstreams of all stores, if not null.
  std::vector<UpstreamSpec>* upstreams = nullptr;
};

/// The keys and child blocks of one store.
class StoreConfig : public Options {
 public:
  /// `is_copied` says that the store is, or is inside, a model.
  StoreConfig(const ConfigScope& scope, const Block& block, std::vector<const Block*> enclosing,
              bool is_copied);

  /// Runs the table of the block's type, and reports what nothing has read. Never returns an empty function.
  StoreFactory configure();

  /// Whether any store around this one has that type.
  bool is_inside(std::string_view type) const;

  std::vector<std::string> child_names() const;
  bool has_child(std::string_view name) const { return find_child(name) != nullptr; }
  /// The `type` of a child, in lower case.
  std::string child_type(std::string_view name) const;
  int child_line(std::string_view name) const;

  /// A child as a store. Reports an error if there is none.
  StoreFactory child(std::string_view name);
  /// Reads a child, which must exist, with a table of the caller's instead of its type's.
  void read_child(std::string_view name, const std::function<void(StoreConfig&)>& table);
  /// From here on, children are models.
  void copy_children() { is_copied_ = true; }

  /// Warns if `key` is set in a model, whose copies in Scribe forgot it.
  void note_forgotten_by_scribe(std::string_view key);

  /// Records that `key` names a Scribe server to send to, which must not be this one.
  void add_upstream(std::string_view key, std::string host, std::uint16_t port);

  void error_at(int at, std::string text) { diagnostics_.error(at, std::move(text)); }
  const ConfigScope& scope() const { return scope_; }

 private:
  const Block* find_child(std::string_view name) const;
  void report_unread();

  const ConfigScope& scope_;
  bool is_copied_;
  std::set<const Block*> read_children_;
};

/// The `type` of a block, in lower case.
std::string type_of(const Block& block);

/// Finds the type that `block` names among `types`, or reports why not.
template <class Type>
const Type* find_type(const std::vector<Type>& types, const Block& block, Diagnostics& diagnostics) {
  const std::string name = type_of(block);
  std::vector<std::string> names;
  std::string listed;
  for (const Type& type : types) {
    if (type.name == name) return &type;
    names.push_back(type.name);
    listed += (listed.empty() ? "" : ", ") + type.name;
  }
  if (name.empty()) {
    diagnostics.error(block.line, "this block needs a type, one of " + listed);
  } else {
    const std::string nearest = suggestion(name, names);
    diagnostics.error(
        block.settings.at("type").line,
        "unknown type '" + name + "'" + (nearest.empty() ? "; the types are " + listed : nearest));
  }
  return nullptr;
}

/// The rows of a type's table.
std::vector<OptionDoc> options_of(const StoreType& type, const Registry& registry);

/// The keys that a store of `type` accepts at any depth.
KeySet get_store_keys(const StoreType& type, const Registry& registry);

}  // namespace scribed
