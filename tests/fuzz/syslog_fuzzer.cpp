#include "fuzz/codec_fuzzing.h"
#include "inputs/syslog/syslog_codec.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace scribed;
  if (size == 0) return 0;
  TestEnvironment test;
  const auto settings =
      std::make_shared<syslog::Settings>(test.env, EntrySettings{"syslog"}, (data[0] & 1U) != 0, 200);
  if ((data[0] & 2U) != 0) settings->entries.category = NameTemplate("{host}{attributes.app}");
  const std::string_view stream = as_text(data + 1, size - 1);
  const auto whole = run_codec(*syslog::make_codec(settings), stream, size);
  const auto in_pieces = run_codec(*syslog::make_codec(settings), stream, get_piece_size(data[0]));
  require(!whole || !in_pieces || whole == in_pieces,
          "the entries do not depend on how the stream is divided");
  return 0;
}
