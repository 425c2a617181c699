#pragma once

#include "api/codec.h"
#include "api/throttled_log.h"
#include "inputs/common/entry_builder.h"

namespace scribed::forward {

/// What the connections of one input share.
struct Settings {
  Environment& env;
  EntrySettings entries{};
  std::string message_field{};
  std::size_t max_request_size = 0;
  /// Empty: no handshake.
  std::string shared_key{};
  ThrottledLog log{env};
};

std::unique_ptr<Codec> make_codec(std::shared_ptr<Settings> settings);

}  // namespace scribed::forward
