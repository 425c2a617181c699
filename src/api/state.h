#pragma once

#include <map>
#include <optional>
#include <string>

namespace scribed {

/// The journal's table of keys and values: cursors, queue definitions and checkpoints.
using StateTable = std::map<std::string, std::string, std::less<>>;

struct StateChange {
  std::string key;
  std::optional<std::string> value;  // nothing erases the key
};

}  // namespace scribed
