// The input is a scribe.conf, read with every store and input type. Reading one must touch nothing outside.

#include "engine/server_config.h"
#include "fuzz/fuzzing.h"
#include "inputs/thrift/listener_options.h"
#include "programs/setup/input_types.h"
#include "programs/setup/store_types.h"

namespace scribed {
namespace {

[[noreturn]] void touched() {
  require(false, "reading a config does no I/O");
  std::abort();
}

struct Untouchable final : FileSystem, Scheduler, Dialer, Log {
  using Path = const std::string&;
  std::unique_ptr<File> open(Path, OpenMode) override { touched(); }
  std::optional<FileInfo> info(Path) override { touched(); }
  std::vector<std::string> list(Path) override { touched(); }
  void create_directories(Path) override { touched(); }
  void sync_directory(Path) override { touched(); }
  void rename(Path, Path) override { touched(); }
  void remove(Path) override { touched(); }
  void link(Path, Path) override { touched(); }
  void post(Task) override { touched(); }
  void post_at(TimePoint, Task) override { touched(); }
  void work(const Executor&, Task) override { touched(); }
  std::unique_ptr<Stream> connect(const Destination&, std::stop_token) override { touched(); }
  void write(Level, std::string_view) override { touched(); }
};

void fuzz(std::string_view text) {
  const SystemClock clock;
  Untouchable outside;
  Environment env{clock, outside, outside, outside, outside, Random(1), "host"};
  Registry registry;
  add_store_types(registry, outside);
  EventLoop loop(1);
  ListenerHost listener_host(loop, env);
  add_input_types(registry, outside, listener_host);

  Diagnostics diagnostics("scribe.conf");
  const ServerConfig config =
      read_config(text, env, registry, {1463, "state"}, read_listener_options, diagnostics);
  for (const Diagnostics::Problem& problem : diagnostics.problems()) {
    require(diagnostics.format(problem).find_first_of("\n\r\x1b") == std::string::npos,
            "a problem is one line");
    require(static_cast<std::size_t>(problem.line) <= text.size() + 1, "a problem's line is in the file");
  }
  if (diagnostics.failed()) return;
  require(!config.routes->all().empty(), "a usable config has a store");
  for (const auto& route : config.routes->find("../web")) config.routes->describe(*route, "../web");
}

}  // namespace
}  // namespace scribed

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  scribed::fuzz(scribed::as_text(data, size));
  return 0;
}
