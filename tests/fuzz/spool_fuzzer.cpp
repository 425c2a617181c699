// The input is a list of length-prefixed payloads, which get valid checksums and are read as a spool.

#include "fuzz/fuzzing.h"
#include "storage/spool_file.h"
#include "unit/storage/string_file.h"
#include "util/bytes.h"

namespace scribed {
namespace {

template <class Payloads>
std::shared_ptr<StringFile> spool_of(const Payloads& payloads) {
  auto file = std::make_shared<StringFile>();
  RecordWriter writer(file, {FileKind::spool, 1});
  for (const std::string_view payload : payloads) writer.append(payload);
  return file;
}

/// What we read, we can spool again unchanged.
void spool_again(const SpoolBatch& batch) {
  const auto is_out_of_order = [](const Message& a, const Message& b) { return a.number >= b.number; };
  if (std::ranges::adjacent_find(batch.messages, is_out_of_order) != batch.messages.end()) return;
  if (batch.messages.back().number >> 63U != 0) return;  // no journal counts that far

  const auto file = spool_of(encode_spool_records({batch.stream, batch.messages}));
  std::uint64_t offset = 0;
  const SpoolBatch again = SpoolFile::inspect(*file, "", {}).value().read(*file, offset, file->bytes.size());
  const auto alike = [](const Message& a, const Message& b) {
    return a.category == b.category && a.text == b.text && a.number == b.number;
  };
  require(again.stream == batch.stream && std::ranges::equal(batch.messages, again.messages, alike),
          "messages survive a spool");
}

void fuzz(ByteReader in) {
  std::vector<std::string_view> payloads;
  accepts([&] {
    while (!in.empty()) payloads.push_back(in.string());
  });
  const auto file = spool_of(payloads);
  SpoolFile spool = SpoolFile::inspect(*file, "", {}).value();
  for (std::uint64_t offset = 0, before = 0;; before = offset) {
    SpoolBatch batch;
    if (!accepts([&] { batch = spool.read(*file, offset, 64); })) return;
    if (batch.messages.empty())
      return require(payloads.empty() || offset == spool.size, "it reads to the end");
    require(offset > before, "each batch moves on");
    spool_again(batch);
  }
}

}  // namespace
}  // namespace scribed

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  scribed::fuzz(scribed::ByteReader(scribed::as_text(data, size)));
  return 0;
}
