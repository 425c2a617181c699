#pragma once

// One atomic step: push messages, trim, and move the stream's marker past them.

#include "api/message.h"
#include "protocols/redis/reply.h"
#include "protocols/redis/request.h"
#include "stores/redis/store_options.h"

namespace scribed::redis {

/// A list, channel or stream.
struct Target {
  explicit Target(std::string name);

  std::string key;
  std::string marker_prefix;
};

/// How items get into a list. Passing them through Lua takes Redis twice as long as a plain push in the same
/// transaction, but that needs a server which is known to allow MULTI, SCRIPT LOAD and EVALSHA.
enum class Way { through_script, beside_script };

/// `batch` must not be empty.
Request push_request(const StoreOptions& options, const Target& target, const MessageBatch& batch, Way way);

/// A request without effect, which is refused unless the server allows `Way::beside_script`.
Request make_transaction_probe(const Target& target);

struct PushResult {
  enum class Outcome { pushed, already_there, congested };

  Outcome outcome;
  /// Redis has the stream's messages below this number.
  SequenceNumber mark = 0;
  /// What the step that set the mark has dropped.
  std::uint64_t trimmed = 0;
};

PushResult push_result(const Replies& replies, Way way);

}  // namespace scribed::redis
