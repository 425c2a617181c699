#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace scribed::redis {

/// The hash slot in which Redis Cluster keeps a key.
std::uint16_t slot_of(std::string_view key);

/// Starts the names of our own keys that go with `key`. Whatever follows it, they are in the slot of `key`.
/// Where that allows, it begins with `key`, so that one ACL pattern covers them all.
std::string helper_prefix(std::string_view key);

}  // namespace scribed::redis
