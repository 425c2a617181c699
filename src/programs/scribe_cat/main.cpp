#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdlib>

#include "programs/scribe_cat/sender.h"
#include "util/text.h"

namespace {

constexpr int exit_try_later = 84;

}  // namespace

int main(int argc, char** argv) {
  std::string host = "127.0.0.1";
  std::string category;
  bool by_lines = false;
  CLI::App app("Sends standard input to a Scribe server, as one message. Exits 84 on TRY_LATER.",
               "scribe_cat");
  app.set_help_flag("--help", "Print this help message and exit");
  app.set_version_flag("--version", "scribe_cat " SCRIBED_VERSION);
  app.add_option("-h,--host", host, "HOST[:PORT]; the port is 1463 unless given")->capture_default_str();
  app.add_flag("--lines", by_lines, "Send each line as a message, without its line end, and retry TRY_LATER");
  app.add_option("CATEGORY", category, "The category")->required();
  CLI11_PARSE(app, argc, argv);

  std::signal(SIGPIPE, SIG_IGN);
  try {
    if (category.empty())
      throw scribed::Error("the category is empty, so the server would drop the messages");
    scribed::Sender sender(scribed::parse_address(host, 1463), category);
    if (by_lines) {
      sender.send_lines();
    } else if (!sender.send_whole()) {
      fmt::print(stderr, "TRY_LATER\n");
      return exit_try_later;
    }
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    fmt::print(stderr, "scribe_cat: {}\n", scribed::printable(error.what()));
    return EXIT_FAILURE;
  }
}
