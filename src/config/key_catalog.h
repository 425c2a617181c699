#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "config/diagnostics.h"

namespace scribed {

/// An entry that ends in '.' stands for every key with that prefix, as `kafka.` does.
using KeySet = std::set<std::string, std::less<>>;

/// The keys of all option tables. It tells a misspelled key, which is an error, from a key in the wrong block
/// or from one of Scribe's forks, which is a warning.
class KeyCatalog {
 public:
  /// With a non-empty `type`, each key is also valid as `TYPE::key` in any block.
  void add_keys(std::string_view type, const KeySet& keys);

  /// Reports `key`, which is not among the `block_keys` of its block, unless it is a valid `TYPE::key`.
  void check_key(std::string_view key, int line, const KeySet& block_keys, Diagnostics& diagnostics) const;

 private:
  /// Whether `key`, or both parts of a `TYPE::key`, are in some table.
  bool is_spelled_correctly(std::string_view key) const;

  KeySet types_;
  KeySet keys_;
  KeySet qualified_keys_;  // TYPE::key
};

}  // namespace scribed
