// The input is a spool file of the original Scribe, read in both layouts and with windows of two sizes.

#include "fuzz/fuzzing.h"
#include "storage/scribe_spool.h"
#include "unit/storage/string_file.h"
#include "util/bytes.h"

namespace scribed {
namespace {

/// Returns how many bytes were replayed.
std::size_t replay(SpoolFile spool, StringFile& file, std::size_t window) {
  ByteWriter framed;
  std::uint64_t offset = 0;
  for (SpoolBatch batch; !(batch = spool.read(file, offset, window)).messages.empty();) {
    for (const Message& message : batch.messages) {
      require(message.number == framed.size(), "a message's number is its offset");
      if (spool.scribe->with_categories) {
        framed.word(static_cast<std::uint32_t>(message.category.size() + 1)).raw(message.category).raw("\n");
      } else {
        require(message.category == "web", "the category is that of the store");
      }
      framed.word(static_cast<std::uint32_t>(message.text.size())).raw(message.text);
    }
  }
  const std::string_view rest = std::string_view(file.bytes).substr(offset);
  const bool is_meta = rest.starts_with("scribe_meta<") && !rest.contains('\0');
  require(is_meta || spool.damaged_bytes() == rest.size(), "every byte is replayed or counted as lost");
  require(framed.take() == file.bytes.substr(0, offset), "messages are replayed unchanged");
  return offset;
}

}  // namespace
}  // namespace scribed

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace scribed;
  StringFile file(as_text(data, size));
  for (const bool with_categories : {false, true}) {
    if (const auto spool = inspect_scribe_spool(file, "web_00000", {"web", with_categories})) {
      require(replay(*spool, file, 9) == replay(*spool, file, 4096), "the window does not change the result");
    }
  }
  return 0;
}
