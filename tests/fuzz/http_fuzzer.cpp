// With flag 4, the stream is only a body, so that mutations reach the JSON and OTLP decoders.

#include <array>

#include "fuzz/codec_fuzzing.h"
#include "inputs/http/ingest_codec.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace scribed;
  if (size == 0) return 0;
  TestEnvironment test;
  const auto settings = std::make_shared<http_input::Settings>(test.env, EntrySettings{"http"},
                                                               (data[0] & 1U) != 0 ? "log" : "", 65536);
  if ((data[0] & 2U) != 0) settings->entries.category = NameTemplate("{host}{attributes.app}");
  const std::string_view stream = as_text(data + 1, size - 1);
  if ((data[0] & 4U) == 0) {
    run_codec(*http_input::make_codec(settings), stream, get_piece_size(data[0]));
    return 0;
  }
  constexpr std::array targets{std::pair{"/ingest/web", "json"}, std::pair{"/v1/logs", "json"},
                               std::pair{"/v1/logs", "x-protobuf"}};
  for (const auto& [path, type] : targets) {
    const std::string request =
        fmt::format("POST {} HTTP/1.1\r\nContent-Type: application/{}\r\nContent-Length: {}\r\n\r\n{}", path,
                    type, stream.size(), stream);
    require(run_codec(*http_input::make_codec(settings), request, request.size()).has_value(),
            "a request gets a reply");
  }
  return 0;
}
