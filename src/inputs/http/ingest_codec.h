#pragma once

#include "api/codec.h"
#include "api/throttled_log.h"
#include "inputs/common/entry_builder.h"
#include "inputs/http/bearer_tokens.h"

namespace scribed::http_input {

/// What the connections of one input share.
struct Settings {
  Environment& env;
  EntrySettings entries{};
  std::string message_field{};
  std::size_t max_request_size = 0;
  BearerTokens tokens{};
  ThrottledLog log{env};
};

/// Serves POST /ingest/CATEGORY and POST /v1/logs.
std::unique_ptr<Codec> make_codec(std::shared_ptr<Settings> settings);

}  // namespace scribed::http_input
