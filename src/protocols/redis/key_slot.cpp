#include "protocols/redis/key_slot.h"

#include <fmt/core.h>

#include <boost/crc.hpp>

namespace scribed::redis {
namespace {

constexpr std::uint16_t slots = 16384;

/// Empty if the whole key is hashed.
std::string_view hash_tag_of(std::string_view key) {
  const std::size_t open = key.find('{');
  const std::size_t close = key.find('}', open);
  return close == std::string_view::npos ? "" : key.substr(open + 1, close - open - 1);
}

}  // namespace

std::uint16_t slot_of(std::string_view key) {
  if (const std::string_view tag = hash_tag_of(key); !tag.empty()) key = tag;
  boost::crc_optimal<16, 0x1021> crc;  // XMODEM
  crc.process_bytes(key.data(), key.size());
  return crc.checksum() % slots;
}

std::string helper_prefix(std::string_view key) {
  if (!hash_tag_of(key).empty()) return fmt::format("{}:scribed:", key);
  if (!key.empty() && key.find_first_of("{}") == std::string_view::npos) {
    return fmt::format("{0}:scribed:{{{0}}}:", key);
  }
  // Such a name cannot be a tag, so the lowest number in its slot stands in for it.
  const std::uint16_t slot = slot_of(key);
  unsigned tag = 0;
  while (slot_of(std::to_string(tag)) != slot) ++tag;
  return fmt::format("{{{}}}{}:scribed:", tag, key);
}

}  // namespace scribed::redis
