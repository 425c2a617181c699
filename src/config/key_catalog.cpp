#include "config/key_catalog.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "config/spelling.h"

namespace scribed {
namespace {

constexpr std::size_t max_typo_distance = 2;
constexpr std::size_t max_compared_size = 128;
constexpr std::string_view type_separator = "::";

/// `key` without any `TYPE::`.
std::string_view strip_type(std::string_view key) {
  const std::size_t index = key.find(type_separator);
  return index == std::string_view::npos ? key : key.substr(index + type_separator.size());
}

/// The valid keys that `key` may have been meant as.
std::vector<std::string> get_candidates(std::string_view key, const KeySet& valid_keys) {
  std::vector<std::string> candidates;
  for (const std::string& valid_key : valid_keys) {
    if (!valid_key.ends_with('.')) {
      candidates.push_back(valid_key);
    } else if (const std::size_t separator = key.find_first_of("._-"); key.contains('.')) {
      candidates.push_back(valid_key + std::string(key.substr(separator + 1)));
    }
  }
  return candidates;
}

bool is_typo_of(std::string_view key, std::string_view valid_key) {
  // Two edits turn any two-letter word into `db`, so some of the valid key has to remain.
  const std::size_t max_distance = std::min(max_typo_distance, strip_type(valid_key).size() - 1);
  return key.size() <= max_compared_size && get_edit_distance(key, valid_key) <= max_distance;
}

}  // namespace

void KeyCatalog::add_keys(std::string_view type, const KeySet& keys) {
  keys_.insert(keys.begin(), keys.end());
  if (type.empty()) return;
  types_.emplace(type);
  for (const std::string& key : keys) {
    if (!key.ends_with('.')) qualified_keys_.insert(fmt::format("{}{}{}", type, type_separator, key));
  }
}

void KeyCatalog::check_key(std::string_view key, int line, const KeySet& block_keys,
                           Diagnostics& diagnostics) const {
  if (qualified_keys_.contains(key)) return;
  if (is_spelled_correctly(key)) {
    diagnostics.warning(line, fmt::format("key '{}' is ignored: it does not apply {}", key,
                                          key.contains(':') ? "to that type" : "in this block"));
    return;
  }
  std::vector<std::string> candidates = get_candidates(key, block_keys);
  if (key.contains(':')) candidates.append_range(qualified_keys_);
  std::vector<std::string> near_keys = candidates;
  std::erase_if(near_keys, [&](const std::string& candidate) { return !is_typo_of(key, candidate); });
  if (near_keys.empty()) {
    diagnostics.warning(line, fmt::format("unknown key '{}' is ignored{}", key, suggestion(key, candidates)));
  } else {
    diagnostics.error(line, fmt::format("unknown key '{}'{}", key, suggestion(key, near_keys)));
  }
}

bool KeyCatalog::is_spelled_correctly(std::string_view key) const {
  const std::size_t index = key.find(type_separator);
  return keys_.contains(strip_type(key)) &&
         (index == std::string_view::npos || types_.contains(key.substr(0, index)));
}

}  // namespace scribed
