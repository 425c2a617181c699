// The first byte holds flags for the rules and the piece size, and the rest is the file.

#include "fuzz/fuzzing.h"
#include "support/container_splitting.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace scribed;
  using namespace scribed::tail;
  if (size == 0) return 0;
  static const Pattern indented("^ ");
  LineRules rules{.max_bytes = 64};
  if ((data[0] & 2U) != 0)
    rules.multiline = {indented, false,
                       (data[0] & 4U) != 0 ? Multiline::Match::before : Multiline::Match::after, 4};
  ContainerSplitter splitter((data[0] & 1U) != 0 ? LogFormat::docker : LogFormat::cri, rules,
                             std::chrono::seconds(5));
  const std::string_view file = as_text(data + 1, size - 1);
  const std::vector<std::string> messages = split_container_log(splitter, file, size);
  for (const std::string& message : messages) require(message.size() <= rules.max_bytes, "max_bytes holds");
  require(messages == split_container_log(splitter, file, 1 + (data[0] >> 3U)),
          "the messages do not depend on how the file is divided");
  return 0;
}
