#include "fuzz/codec_fuzzing.h"
#include "inputs/forward/forward_codec.h"
#include "protocols/json/json_parser.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace scribed;
  if (size == 0) return 0;
  TestEnvironment test;
  const auto settings = std::make_shared<forward::Settings>(test.env, EntrySettings{"forward"},
                                                            (data[0] & 1U) != 0 ? "log" : "", 65536,
                                                            (data[0] & 4U) != 0 ? "key" : "");
  if ((data[0] & 2U) != 0) settings->entries.category = NameTemplate("{attributes.tag}");
  const auto entries =
      run_codec(*forward::make_codec(settings), as_text(data + 1, size - 1), get_piece_size(data[0]));
  if (!entries) return 0;
  require(settings->shared_key.empty() || entries->empty(), "nothing is stored without the key");
  JsonParser parser;
  for (const auto& entry : *entries)
    require(!settings->message_field.empty() || accepts([&] { parser.validate(entry.text); }),
            "a record is valid JSON");
  return 0;
}
