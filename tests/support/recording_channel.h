#pragma once

#include <limits>
#include <string>
#include <vector>

#include "api/codec.h"

namespace scribed {

/// Drives a Codec as a connection would, accepts every submission, and records the results.
class RecordingChannel final : public Channel {
 public:
  struct StoredEntry {
    std::string category;
    std::string text;
    Timestamp time = 0;
    std::string metadata;

    Metadata get_metadata() const { return Metadata::view(metadata.data()); }
    bool operator==(const StoredEntry&) const = default;
  };

  static constexpr Timestamp receive_time = 42;

  /// Adds `bytes` to the stream, `piece_size` at a time. With no bytes, it retries after a lack of memory.
  void feed(Codec& codec, std::string_view bytes,
            std::size_t piece_size = std::numeric_limits<std::size_t>::max()) {
    do {
      const std::string_view piece = bytes.substr(0, piece_size);
      bytes.remove_prefix(piece.size());
      unconsumed_ += piece;
      for (std::size_t size = 1; size > 0 && !unconsumed_.empty() && !is_closed; unconsumed_.erase(0, size)) {
        size = codec.decode(unconsumed_, *this).consumed_size;
        buffer_ = {};
      }
    } while (!bytes.empty());
  }

  void finish(Codec& codec) {
    if (!unconsumed_.empty() && !is_closed) codec.finish(unconsumed_, *this);
  }

  std::vector<std::string> get_texts() const {
    std::vector<std::string> texts;
    texts.reserve(entries.size());
    for (const StoredEntry& entry : entries) texts.push_back(entry.text);
    return texts;
  }

  const Peer& get_peer() const override { return peer_; }
  Timestamp get_time() const override { return receive_time; }
  EntryBuffer& get_entry_buffer() override { return buffer_; }
  void submit(Submission submission) override {
    for (const Entry& entry : buffer_.entries)
      entries.push_back({std::string(entry.category), std::string(entry.text), entry.time,
                         std::string(entry.metadata.get_bytes())});
    replies += submission.stored_reply;
  }
  void reply(std::string bytes) override { replies += bytes; }
  void reply_from_worker(std::function<std::string()> make_reply) override { replies += make_reply(); }
  void close_after_replies() override { is_closed = true; }
  bool try_reserve_memory(std::size_t size) override { return size <= memory_limit; }

  std::vector<StoredEntry> entries;
  std::string replies;
  bool is_closed = false;
  std::size_t memory_limit = std::numeric_limits<std::size_t>::max();

 private:
  Peer peer_{.name = "a test", .host = "peer"};
  EntryBuffer buffer_;
  std::string unconsumed_;
};

}  // namespace scribed
