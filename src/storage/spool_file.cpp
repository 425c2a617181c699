#include "storage/spool_file.h"

#include "api/metadata_delta.h"
#include "storage/scribe_spool.h"

namespace scribed {
namespace {

constexpr std::size_t record_size = 32 * 1024;

/// A message starts with a varint: the step to its number, the flags of a MetadataDelta from version 2 on,
/// and whether a category follows.
unsigned get_step_shift(std::uint32_t version) {
  return version == 1 ? 1 : 1 + MetadataDelta::flag_bit_count;
}

void decode_into(std::vector<Message>& messages, ByteReader in, std::uint32_t version) {
  std::string_view category;
  SequenceNumber number = 0;
  MetadataDelta last;
  while (!in.empty()) {
    const std::uint64_t prefix = in.varint();
    number += prefix >> get_step_shift(version);
    if ((prefix & 1U) != 0) category = in.string();
    if (version > 1) last.read(in, prefix >> 1U);
    messages.emplace_back(category, in.string(), number, last.time, last.metadata);
  }
}

}  // namespace

std::optional<SpoolFile> SpoolFile::inspect(File& file, const std::string& path,
                                            const ScribeSpoolLayout& layout) {
  if (const auto header = read_file_header(file, FileKind::spool, path)) {
    return SpoolFile{path, file.info().size, header->salt, std::nullopt, {}, header->version};
  }
  return inspect_scribe_spool(file, path, layout);
}

SpoolBatch SpoolFile::read(File& file, std::uint64_t& offset, std::size_t max_bytes) {
  if (scribe) return read_scribe_spool(*this, file, offset, max_bytes);
  SpoolBatch batch;
  RecordReader reader(file, id, offset, size, damage);
  for (std::size_t bytes = 0; bytes < max_bytes && reader.next(batch.storage.emplace_back());
       offset = reader.offset()) {
    ByteReader in(batch.storage.back());
    if (in.empty()) continue;  // written after a sync, to vouch for what precedes it
    const auto stream = in.word<StreamId>();
    const SequenceNumber first = ByteReader(in).varint() >> get_step_shift(version);
    if (!batch.messages.empty() && (stream != batch.stream || first <= batch.messages.back().number)) break;
    batch.stream = stream;
    bytes += in.rest().size();
    decode_into(batch.messages, in, version);
  }
  return batch;
}

std::uint64_t SpoolFile::damaged_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& [offset, length] : damage) bytes += length;
  return bytes;
}

std::vector<std::string> encode_spool_records(const MessageBatch& batch) {
  std::vector<std::string> records;
  for (std::span<const Message> rest = batch.messages; !rest.empty();) {
    std::size_t count = 0;
    std::size_t limit = sizeof(StreamId);
    for (; count < rest.size() && limit < record_size; ++count) {
      const Message& message = rest[count];
      limit += 4 * max_varint_size + message.category.size() + message.text.size();
      if (count == 0 || !message.metadata.is_same_object(rest[count - 1].metadata))
        limit += message.metadata.get_bytes().size();
    }
    std::string& record = records.emplace_back(limit, '\0');
    char* out = put_word(record.data(), batch.stream);
    Message last;
    MetadataDelta delta;
    for (const Message& message : rest.first(count)) {
      const bool has_new_category = message.category != last.category;
      const unsigned flags = delta.get_flags(message);
      out = put_varint(out, (message.number - last.number) << get_step_shift(format_version) | flags << 1U |
                                (has_new_category ? 1U : 0U));
      if (has_new_category) out = put_string(out, message.category);
      out = put_string(delta.write(out, message, flags), message.text);
      last = message;
    }
    record.resize(out - record.data());
    rest = rest.subspan(count);
  }
  return records;
}

}  // namespace scribed
