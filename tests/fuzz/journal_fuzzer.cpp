// No fuzzer gets past a checksum, so the input is used twice: as the payload of a journal record, and as a
// script that writes, syncs and damages a file of records.

#include "fuzz/fuzzing.h"
#include "storage/journal_record.h"
#include "storage/record_file.h"
#include "unit/storage/string_file.h"

namespace scribed {
namespace {

constexpr std::uint64_t salt = 0x5c71bed;

void decode(std::string_view record) {
  StateTable state;
  std::vector<Message> messages;
  decode_record(
      record,
      [&](QueueId, const Run& run) {
        messages.clear();
        run.unpack_into(messages);
        require(messages.size() <= record.size(), "memory follows the record, not its claims");
      },
      [&](auto key, auto value) { apply_change(state, key, value); });
}

struct Written {
  std::uint64_t end;
  std::string_view payload;
};

/// Returns the offset of the first byte that it damaged.
std::size_t play(ByteReader script, const std::shared_ptr<StringFile>& file, std::vector<Written>& written) {
  RecordWriter writer(file, {FileKind::segment, salt});
  std::vector<std::pair<std::size_t, std::string_view>> blows;
  accepts([&] {
    while (!script.empty()) {
      const auto step = script.word<std::uint8_t>();
      const std::string_view bytes = script.raw(step / 4);
      if (step % 4 == 0) {
        blows.emplace_back(script.word<std::uint16_t>(), bytes);
        continue;
      }
      writer.append(bytes);
      written.push_back({writer.size(), bytes});
      if (step % 4 == 1) writer.note_synced(writer.size());
    }
  });
  std::size_t first = file->bytes.size();
  for (auto [offset, bytes] : blows) {
    offset = file_header_size + offset % (file->bytes.size() - file_header_size + 1);
    bytes.empty() ? file->bytes.resize(offset) : file->write(offset, {&bytes, 1});
    first = std::min(first, offset);
  }
  return first;
}

void recover(std::string_view script) {
  const auto file = std::make_shared<StringFile>();
  std::vector<Written> written;
  const std::size_t intact = play(ByteReader(script), file, written);

  Damage damage;
  RecordReader reader(*file, salt, 0, file->bytes.size(), damage);
  auto next = written.begin();
  for (std::string payload; reader.next(payload); ++next) {
    const auto found = std::ranges::find(next, written.end(), reader.offset(), &Written::end);
    require(found != written.end() && found->payload == payload, "what is read was written, in this order");
    require(found == next || (next->end > intact && !damage.empty()), "only damage is skipped, and is noted");
    next = found;
  }
  require(next == written.end() || next->end > intact, "all before the damage is read");
}

}  // namespace
}  // namespace scribed

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace scribed;
  const std::string_view input = as_text(data, size);
  accepts([&] { decode(input); });
  accepts([&] {
    StringFile file(input);
    read_file_header(file, FileKind::segment, "segment");
  });
  recover(input);
  return 0;
}
