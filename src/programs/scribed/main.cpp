#include <CLI/CLI.hpp>
#include <cstdlib>

#include "programs/scribed/man_page.h"
#include "programs/scribed/reference.h"
#include "programs/scribed/server.h"

namespace scribed {
namespace {

struct Arguments {
  std::string config_path = get_default_config_path();
  std::uint16_t port = 1463;
  bool check = false;
  bool strict = false;
  bool reference = false;
  bool reference_roff = false;
};

int run(const Arguments& arguments) {
  World world(prepare_process());
  if (arguments.reference || arguments.reference_roff) {
    const std::string markdown = configuration_reference(world.env, world.registry);
    fmt::print("{}", arguments.reference ? markdown : convert_reference_to_roff(markdown));
    return EXIT_SUCCESS;
  }
  const ConfigDefaults defaults{arguments.port, default_state_dir()};
  Diagnostics diagnostics(arguments.config_path,
                          arguments.check ? Diagnostics::Purpose::check : Diagnostics::Purpose::run);
  Settings settings = read_settings(arguments.config_path, world.env, world.registry, defaults, diagnostics);
  world.log.configure(settings.app.log);
  if (arguments.check || (diagnostics.failed() && !settings.app.log.is_json)) {
    for (const Diagnostics::Problem& problem : diagnostics.problems())
      fmt::print(stderr, "{}\n", diagnostics.format(problem));
  } else {
    log_problems(world.log, diagnostics);
  }
  if (diagnostics.failed()) return EXIT_FAILURE;
  if (arguments.strict && !diagnostics.problems().empty()) {
    fmt::print(stderr, "{}: --strict treats warnings as errors\n", printable(arguments.config_path));
    return EXIT_FAILURE;
  }
  if (arguments.check) {
    fmt::print("{}: OK\n", printable(arguments.config_path));
    return EXIT_SUCCESS;
  }
  try {
    Server(world, arguments.config_path, defaults, std::move(settings)).run();
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    world.log.write(Level::error, error.what());
    return EXIT_FAILURE;
  }
}

}  // namespace
}  // namespace scribed

int main(int argc, char** argv) {
  scribed::Arguments arguments;
  CLI::App app("A log aggregation server, and a drop-in replacement for Scribe.", "scribed");
  app.set_version_flag("--version", "scribed " SCRIBED_VERSION);
  app.add_option("-p,--port", arguments.port, "The port, unless the config has one")
      ->check(CLI::Range(1, 65535))
      ->capture_default_str();
  app.add_option("-c,--config,FILE", arguments.config_path, "The config file")->capture_default_str();
  CLI::Option* const check = app.add_flag(
      "--check", arguments.check, "Check the config and exit; opens no port, data file or connection");
  app.add_flag("--strict", arguments.strict, "Fail the check on warnings too")->needs(check);
  app.add_flag("--reference", arguments.reference, "Print every config key as Markdown and exit");
  app.add_flag("--reference-roff", arguments.reference_roff, "Print the same as roff, for scribe.conf(5)");
  CLI11_PARSE(app, argc, argv);
  return scribed::run(arguments);
}
