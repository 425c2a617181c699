#pragma once

#include "api/message.h"
#include "config/options.h"

namespace scribed {

/// The text before the first delimiter, cut at a NUL. Empty if there is no delimiter.
std::string_view key_of(std::string_view text, char delimiter);

/// The `delimiter` key.
char read_delimiter(Options& options);

/// Picks a bucket from 1 to `count` as Scribe does, or 0 for a message without a usable key.
struct Bucketizer {
  enum class Type { context_log, key_hash, key_modulo, key_range, random };

  Type type = Type::context_log;
  std::uint32_t count = 1;
  char delimiter = ':';
  std::uint64_t range = 0;

  /// `random` is derived from the position, so that a retry picks the same bucket.
  std::uint32_t bucket_of(const Message& message, StreamId stream) const;

  /// Differs if any message could get another bucket.
  std::uint64_t fingerprint() const;
};

}  // namespace scribed
