#include "storage/journal_record.h"

namespace scribed {

void Run::unpack_into(std::vector<Message>& messages) const {
  ByteReader in(encoded);
  MetadataDelta last;
  if (stamp) {
    std::memcpy(&last.time, stamp, sizeof last.time);
    last.metadata = Metadata::view(stamp + sizeof last.time);
  }
  for (SequenceNumber number = first; number != end(); ++number) {
    prefetch_ahead(in.rest());
    std::uint64_t size = in.varint();
    if (!stamp) {
      last.read(in, size);
      size >>= MetadataDelta::flag_bit_count;
    }
    messages.emplace_back(category, in.raw(size), number, last.time, last.metadata);
  }
}

Run Run::copy(Arena& arena) const {
  Run run = *this;
  run.category = arena.copy(category);
  run.encoded = arena.copy(encoded);
  if (stamp)
    run.stamp = arena.copy({stamp, Metadata::view(stamp + sizeof(Timestamp)).get_bytes().end()}).data();
  return run;
}

std::size_t change_size_limit(const StateChange& change) {
  return 1 + 2 * max_varint_size + change.key.size() + (change.value ? change.value->size() : 0);
}

char* encode_run(char* out, std::span<const QueueId> queues, std::span<const Entry> entries,
                 std::size_t bytes, std::optional<MetadataDelta>& stamp) {
  const Entry& first = entries.front();
  const bool is_mixed = std::ranges::any_of(entries, [&](const Entry& entry) {
    return entry.time != first.time || !entry.metadata.is_same_object(first.metadata);
  });
  if (!is_mixed && (!stamp || stamp->get_flags(first) != 0)) {
    stamp = {first.time, first.metadata};
    const std::string_view metadata = first.metadata.get_bytes();
    out = put_varint(put_word(out, RecordItem::stamp), sizeof first.time + metadata.size());
    out = put_bytes(put_word(out, first.time), metadata);
  }
  out = put_string(put_word(out, is_mixed ? RecordItem::mixed_run : RecordItem::run), first.category);
  char* const length = put_varint(put_varint(out, entries.size()), bytes);
  char* const start = length + sizeof(std::uint32_t);
  out = start;
  if (is_mixed) {
    MetadataDelta last;
    for (const Entry& entry : entries) {
      const unsigned flags = last.get_flags(entry);
      out = put_varint(out, entry.text.size() << MetadataDelta::flag_bit_count | flags);
      out = put_bytes(last.write(out, entry, flags), entry.text);
    }
  } else {
    for (const Entry& entry : entries) out = put_string(out, entry.text);
  }
  put_word(length, static_cast<std::uint32_t>(out - start));
  out = put_varint(out, queues.size());
  for (const QueueId queue : queues) out = put_varint(out, queue);
  return out;
}

char* encode_change(char* out, const StateChange& change) {
  out = put_string(put_word(out, change.value ? RecordItem::put : RecordItem::erase), change.key);
  return change.value ? put_string(out, *change.value) : out;
}

}  // namespace scribed
