#pragma once

// What a journal record holds: the number of its first message, then runs of messages and state changes.
// A record is valid as a whole or not at all, which is what commits a cursor together with its messages.

#include <functional>
#include <optional>
#include <vector>

#include "api/message.h"
#include "api/metadata_delta.h"
#include "storage/state.h"
#include "util/bytes.h"
#include "util/prefetch.h"

namespace scribed {

/// A Timestamp and encoded Metadata, which the plain runs that follow it in a record share.
inline constexpr char empty_stamp[32]{};

/// Consecutive messages of one category, as they lie in a record.
struct Run {
  std::string_view category;
  std::string_view encoded;
  SequenceNumber first = 0;
  std::uint32_t count = 0;
  std::uint32_t bytes = 0;  // their weight
  /// Null for a mixed run, in which each message has a MetadataDelta.
  const char* stamp = empty_stamp;

  SequenceNumber end() const { return first + count; }
  void unpack_into(std::vector<Message>& messages) const;
  /// The same run, with its bytes in `arena`.
  Run copy(Arena& arena) const;
};

/// Format version 1 has the first three.
enum class RecordItem : char { run, put, erase, stamp, mixed_run };

/// The most bytes that encode_run() and encode_change() write. `payload_size` is that of the texts, plus that
/// of the metadata of the first entry and of each that does not share its predecessor's.
constexpr std::size_t run_size_limit(std::size_t category_size, std::size_t queue_count,
                                     std::size_t entry_count, std::size_t payload_size) {
  return 64 + category_size + 5 * queue_count + (5 + max_varint_size) * entry_count + payload_size;
}
std::size_t change_size_limit(const StateChange& change);

/// These return the end of what they wrote. All `entries` have one category, and weigh `bytes` together.
/// `stamp` is the last one in the record, if it is known.
char* encode_run(char* out, std::span<const QueueId> queues, std::span<const Entry> entries,
                 std::size_t bytes, std::optional<MetadataDelta>& stamp);
char* encode_change(char* out, const StateChange& change);

inline SequenceNumber first_number_of(std::string_view record) {
  return ByteReader(record).word<SequenceNumber>();
}

/// Calls `on_run(queue, run)` for each run and each of its queues, and `on_change(key, value)` for each
/// change. Returns the first number of the next record.
template <class OnRun, class OnChange>
SequenceNumber decode_record(std::string_view record, const OnRun& on_run, const OnChange& on_change) {
  ByteReader in(record);
  auto number = in.word<SequenceNumber>();
  const char* stamp = empty_stamp;
  while (!in.empty()) {
    prefetch_ahead(in.rest());
    const auto item = in.word<RecordItem>();
    const std::string_view name = in.string();
    if (item == RecordItem::stamp) {
      ByteReader stamp_reader(name);
      stamp = stamp_reader.raw(sizeof(Timestamp)).data();
      Metadata::read(stamp_reader);
      continue;
    }
    if (item != RecordItem::run && item != RecordItem::mixed_run) {
      on_change(name, item == RecordItem::put ? std::optional(in.string()) : std::nullopt);
      continue;
    }
    Run run{
        name, {}, number, static_cast<std::uint32_t>(in.varint()), static_cast<std::uint32_t>(in.varint())};
    run.stamp = item == RecordItem::run ? stamp : nullptr;
    run.encoded = in.raw(in.word<std::uint32_t>());
    for (std::uint64_t queues = in.varint(); queues > 0; --queues)
      on_run(static_cast<QueueId>(in.varint()), run);
    number = run.end();
  }
  return number + 1;  // so that a record without messages has a number of its own
}

template <class OnRun>
SequenceNumber decode_runs(std::string_view record, const OnRun& on_run) {
  return decode_record(record, on_run, [](std::string_view, std::optional<std::string_view>) {});
}

}  // namespace scribed
