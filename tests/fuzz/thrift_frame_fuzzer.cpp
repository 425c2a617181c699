// The input is one frame without its length, read as a call and as a reply.

#include "fuzz/fuzzing.h"
#include "protocols/thrift/thrift_wire.h"

namespace scribed {
namespace {

constexpr std::size_t no_limit = 1 << 30;

/// What we read, we can forward, and the next server reads the same.
void forward(const LogArguments& call) {
  std::vector<Message> messages;
  for (const Entry& entry : call.entries) {
    const SequenceNumber number = call.positions ? call.positions->numbers.at(messages.size()) : 0;
    require(!call.positions || messages.empty() || number > messages.back().number, "positions rise");
    require(entry.category.size() <= max_category_size, "a category is within its limit");
    messages.push_back({entry.category, entry.text, number, entry.time, entry.metadata});
  }
  const std::string sent =
      write_log_call(7, messages, call.positions ? std::optional(call.positions->stream) : std::nullopt);
  const std::string_view frame = std::string_view(sent).substr(frame_length_size);
  require(read_frame_length(sent, no_limit) == frame.size(), "the length is that of the frame");

  const LogArguments again = read_log_arguments(read_call_header(frame).arguments, no_limit);
  const auto alike = [](const Entry& a, const Entry& b) {
    return a.category == b.category && a.text == b.text && a.time == b.time &&
           a.metadata.get_host() == b.metadata.get_host();
  };
  require(std::ranges::equal(call.entries, again.entries, alike), "entries survive a hop");
  require(again.positions.has_value() == call.positions.has_value() &&
              (!call.positions || again.positions->numbers == call.positions->numbers),
          "positions survive a hop");
}

void fuzz(std::string_view frame) {
  accepts([&] { read_frame_length(frame, no_limit); });
  accepts([&] { read_log_reply(frame, 1); });
  accepts([&] { check_message(frame); });
  LogArguments call;
  if (!accepts([&] { call = read_log_arguments(read_call_header(frame).arguments, no_limit); })) return;
  require(call.entries.capacity() <= 2 * frame.size(), "memory follows the frame, not its claims");
  forward(call);
}

}  // namespace
}  // namespace scribed

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  scribed::fuzz(scribed::as_text(data, size));
  return 0;
}
