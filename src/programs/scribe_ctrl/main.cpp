#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "config/spelling.h"
#include "programs/scribe_ctrl/admin_client.h"
#include "programs/scribe_ctrl/cat_command.h"
#include "programs/scribe_ctrl/completion.h"
#include "programs/scribe_ctrl/replay_command.h"
#include "programs/scribe_ctrl/route_command.h"
#include "programs/scribe_ctrl/server_commands.h"
#include "programs/scribe_ctrl/spool_command.h"
#include "programs/scribe_ctrl/top_command.h"
#include "util/text.h"

namespace scribed {
namespace {

struct Arguments {
  std::string host = "127.0.0.1";
  std::uint16_t port = 1463;
  pid_t pid = 0;
  bool json = false;
  std::string category;
  std::optional<std::string> message;
  std::string config_path;
  std::string shell;
  std::uint64_t count = 0;
  TopCommand top;
  SpoolCommand spool;
  Selection selection;
  bool follows = false;
  ReplayCommand replay;
};

void declare_selection(CLI::App& command, Selection& selection) {
  command.add_option("--since", selection.since, "From this time: RFC 3339, 10:00, or an age such as 15m");
  command.add_option("--until", selection.until, "Up to, but not including, this time");
  command.add_option("--grep", selection.pattern, "Only messages that match this RE2 pattern");
  command.add_option("--from-host", selection.host, "Only messages of this host");
  command.add_option("-c,--config", selection.config_path,
                     "Find the files through this config, not a server");
  command.add_option("--store", selection.store_number, "Which of the category's file stores to read")
      ->check(CLI::PositiveNumber);
}

void declare_replay_options(CLI::App& command, ReplayCommand& replay) {
  command.add_option("--to", replay.destination, "The destination, as HOST[:PORT]")->required();
  CLI::Option* const tls = command.add_flag("--tls", replay.tls.enabled, "Connect with TLS");
  command.add_option("--tls-ca-file", replay.tls.ca_file, "Trust these CAs, not the system's")->needs(tls);
  CLI::Option* const certificate =
      command.add_option("--tls-cert-file", replay.tls.cert_file, "The client certificate")->needs(tls);
  certificate->needs(
      command.add_option("--tls-key-file", replay.tls.key_file, "Its key")->needs(certificate));
  command.add_option("--tls-server-name", replay.tls.server_name, "The name to verify, if not HOST")
      ->needs(tls);
  command.add_flag("--categories", replay.with_categories,
                   "Scribe's files have a category before each message");
}

void declare(CLI::App& app, Arguments& arguments) {
  app.set_help_flag("--help", "Print this help message and exit");
  app.set_version_flag("--version", "scribe_ctrl " SCRIBED_VERSION);
  CLI::Option* const host = app.add_option("-h,--host", arguments.host, "HOST[:PORT]")->capture_default_str();
  app.add_option("--pid", arguments.pid, "Reach the scribed with this process id instead of a port")
      ->check(CLI::PositiveNumber)
      ->excludes(host);
  app.add_flag("--json", arguments.json, "Print JSON, one value a line");
  app.require_subcommand(1)->fallthrough();
  const auto add_port = [&](CLI::App* command) {
    command->add_option("PORT", arguments.port, "The port")
        ->check(CLI::Range(1, 65535))
        ->capture_default_str();
  };
  for (const auto& [name, help] :
       {std::pair{"status", "Print the status and its details; exits 2 when ALIVE, else 3"},
        {"health", "Print the same; exits 0 when ALIVE, else 3"},
        {"counters", "Print the counters"},
        {"name", "Print the server's name"},
        {"version", "Print the server's version"},
        {"alive", "Print the Unix time of its start"},
        {"reload", "Make it read its config again, and print what it objects to"},
        {"stop", "Make it drain and exit"}}) {
    add_port(app.add_subcommand(name, help));
  }

  CLI::App* const top =
      app.add_subcommand("top", "Watch the rates and backlogs of categories, inputs and senders");
  add_port(top);
  top->add_option("-i,--interval", arguments.top.interval_seconds, "Seconds between samples")
      ->check(CLI::Range(0.1, 3600.0))
      ->capture_default_str();
  top->add_option("-m,--match", arguments.top.match, "Show only rows with this text in their names");
  top->add_option("--view", arguments.top.view, "The table to start with")
      ->check(CLI::IsMember({"categories", "inputs", "senders"}))
      ->capture_default_str();
  top->add_flag("--once", arguments.top.once, "Print one table and exit, as when the output is no terminal");

  CLI::App* const route = app.add_subcommand("route", "Print the stores and files that a category reaches");
  route->add_option("CATEGORY", arguments.category, "It need not have been seen")->required();
  add_port(route);
  route->add_option_function<std::string>(
      "-m,--message", [&](const std::string& text) { arguments.message = text; },
      "Show what the filters do to this text");
  route->add_option("-c,--config", arguments.config_path, "Ask this config file instead of a server");

  CLI::App* const tap = app.add_subcommand("tap", "Print a live sample of accepted messages");
  tap->add_option("CATEGORY", arguments.category, "A name, or a prefix and '*'")->required();
  add_port(tap);
  tap->add_option("-n,--count", arguments.count, "Exit after this many messages")->check(CLI::PositiveNumber);

  CLI::App* const spool = app.add_subcommand("spool", "Print what a spool holds, ours or Scribe's");
  spool->add_option("PATH", arguments.spool.path, "A spool file, or a directory that has some")->required();
  spool->add_flag("--summary", arguments.spool.summary_only, "Print only a line for each file");
  spool->add_flag("--categories", arguments.spool.with_categories,
                  "Scribe's files have a category before each message");

  CLI::App* const cat = app.add_subcommand("cat", "Print a category's messages from its files");
  cat->add_option("CATEGORY", arguments.selection.source, "The category")->required();
  add_port(cat);
  declare_selection(*cat, arguments.selection);
  cat->add_flag("-f,--follow", arguments.follows, "Then print new messages as they are written")
      ->excludes("--until");

  CLI::App* const replay = app.add_subcommand("replay", "Send a category's files, or a spool, to a server");
  replay
      ->add_option("SOURCE", arguments.selection.source,
                   "A category, or the path of spool or dead-letter files")
      ->required();
  add_port(replay);
  declare_selection(*replay, arguments.selection);
  declare_replay_options(*replay, arguments.replay);

  app.add_subcommand("completion", "Print a shell completion script")
      ->add_option("SHELL", arguments.shell, "The shell")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh"}));
}

/// Returns false if parsing has failed for another reason.
bool report_unknown_command(const CLI::App& app) {
  const std::vector<std::string> words = app.remaining();
  if (!app.get_subcommands().empty() || words.empty() || words.front().starts_with('-')) return false;
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  fmt::print(stderr, "scribe_ctrl: unknown command '{}'{}\nRun with --help for the commands.\n",
             printable(words.front()), suggestion(words.front(), names));
  return true;
}

/// `subject` is set to what an error is about.
int run(const std::string& command, const Arguments& arguments, std::string& subject) {
  const Format format = arguments.json ? Format::json : Format::text;
  if (command == "spool") {
    print_spool(arguments.spool, format);
    return 0;
  }
  if (!arguments.config_path.empty())
    return print_route_of_config({arguments.category, arguments.message}, arguments.config_path,
                                 arguments.port, format);
  const ServerLocator server =
      arguments.pid != 0 ? ServerLocator(arguments.pid) : parse_address(arguments.host, arguments.port);
  if (command == "cat") return run_cat(arguments.selection, arguments.follows, server, format);
  if (command == "replay") return run_replay(arguments.selection, arguments.replay, server, format);
  subject = describe_server(server) + ": ";
  if (command == "route")
    return print_route_of_server({arguments.category, arguments.message}, server, format);
  if (command == "tap") return run_tap(arguments.category, arguments.count, server, format);
  if (command != "top") return run_fb303_command(command, server, format);
  run_top(arguments.top, server, format);
  return 0;
}

}  // namespace
}  // namespace scribed

int main(int argc, char** argv) {
  using namespace scribed;
  Arguments arguments;
  CLI::App app("Watches and controls a Scribe server. Exits 3 on failure.", "scribe_ctrl");
  declare(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return !report_unknown_command(app) && app.exit(error) == 0 ? 0 : exit_failed;
  }
  if (!arguments.shell.empty()) {
    fmt::print("{}", arguments.shell == "bash" ? make_bash_completion(app) : make_zsh_completion(app));
    return 0;
  }
  std::string subject;
  try {
    return run(app.get_subcommands().front()->get_name(), arguments, subject);
  } catch (const std::exception& error) {
    fmt::print(stderr, "scribe_ctrl: {}{}\n", subject, explain(error));
    return exit_failed;
  }
}
