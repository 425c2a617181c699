#pragma once

// One file of a spool, in our format or in Scribe's.

#include <deque>

#include "api/message.h"
#include "runtime/memory.h"
#include "storage/record_file.h"

namespace scribed {

/// Messages read from a spool, with the bytes that they point into.
struct SpoolBatch {
  StreamId stream = 0;
  std::vector<Message> messages;
  std::deque<std::string> storage;
  Arena arena{};
  std::optional<MemoryReservation> charge{};
};

/// What Scribe's format leaves to the config.
struct ScribeSpoolLayout {
  std::string category;          // of every message, unless the file has its own
  bool with_categories = false;  // a frame with the category precedes each message
};

struct SpoolFile {
  std::string path;
  std::uint64_t size = 0;
  /// The salt of one of ours. For one of Scribe's its stream, derived from its identity and content; the
  /// numbers are byte offsets.
  std::uint64_t id = 0;
  std::optional<ScribeSpoolLayout> scribe;
  Damage damage{};
  std::uint32_t version = format_version;  // of one of ours

  /// Nothing if the file is no spool. Throws for a version that we do not know.
  static std::optional<SpoolFile> inspect(File& file, const std::string& path,
                                          const ScribeSpoolLayout& layout);

  /// About `max_bytes` of one stream from `offset` (0 at first), which it moves on. Empty at the end.
  SpoolBatch read(File& file, std::uint64_t& offset, std::size_t max_bytes);

  std::uint64_t damaged_bytes() const;
};

/// Small records, so that damage costs little.
std::vector<std::string> encode_spool_records(const MessageBatch& batch);

}  // namespace scribed
