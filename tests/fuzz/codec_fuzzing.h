#pragma once

// The first byte of an input holds flags for the settings and the piece size, and the rest is the stream.

#include "fuzz/fuzzing.h"
#include "support/recording_channel.h"
#include "support/test_environment.h"

namespace scribed {

/// Feeds `stream` to `codec`, and checks that each entry is within the limits of the journal. Nothing if the
/// codec has thrown, which closes a connection.
inline std::optional<std::vector<RecordingChannel::StoredEntry>> run_codec(Codec& codec,
                                                                           std::string_view stream,
                                                                           std::size_t piece_size) {
  RecordingChannel channel;
  const bool is_accepted = accepts([&] {
    codec.start(channel);
    channel.feed(codec, stream, piece_size);
    channel.finish(codec);
  });
  for (const auto& entry : channel.entries) {
    require(!entry.category.empty() && entry.category.size() <= max_category_size, "the category is valid");
    require(entry.time > 0, "the entry has a time");
    require(accepts([&] { entry.get_metadata().validate(); }), "the metadata is valid");
  }
  return is_accepted ? std::optional(std::move(channel.entries)) : std::nullopt;
}

inline std::size_t get_piece_size(std::uint8_t flags) { return 1 + (flags >> 4U) * (flags >> 4U); }

}  // namespace scribed
