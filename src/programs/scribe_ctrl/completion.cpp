#include "programs/scribe_ctrl/completion.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "util/text.h"

namespace scribed {
namespace {

std::vector<std::string> get_option_names(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  return names;
}

/// The branches of a shell `case` on a word, which set `command` and add to `flags`.
std::string make_command_cases(const CLI::App& app) {
  std::string cases;
  for (const CLI::App* command : app.get_subcommands({})) {
    cases += fmt::format("      {0}) command={0}; flags+=({1}); break ;;\n", command->get_name(),
                         fmt::join(get_option_names(*command), " "));
  }
  return cases;
}

}  // namespace

std::string make_bash_completion(const CLI::App& app) {
  std::string commands;
  for (const CLI::App* command : app.get_subcommands({})) commands += " " + command->get_name();
  return fmt::format(R"bash(_scribe_ctrl() {{
  local word command= current=${{COMP_WORDS[COMP_CWORD]}} flags=({})
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in
{}    esac
  done
  COMPREPLY=()
  if [[ $current == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "${{flags[*]}}" -- "$current")
  elif [[ -z $command ]]; then
    mapfile -t COMPREPLY < <(compgen -W "{}" -- "$current")
  fi
}}
complete -o default -F _scribe_ctrl scribe_ctrl
)bash",
                     fmt::join(get_option_names(app), " "), make_command_cases(app), commands);
}

std::string make_zsh_completion(const CLI::App& app) {
  std::string commands;
  for (const CLI::App* command : app.get_subcommands({})) {
    commands += fmt::format("    '{}:{}'\n", command->get_name(),
                            replace_all(command->get_description(), "'", R"('\'')"));
  }
  return fmt::format(R"zsh(#compdef scribe_ctrl
local word command=
local -a flags=({}) subcommands=(
{})
for word in "${{(@)words[2,CURRENT-1]}}"; do
  case $word in
{}  esac
done
if [[ $PREFIX == -* ]]; then
  compadd -a flags
elif [[ -z $command ]]; then
  _describe command subcommands
else
  _files
fi
)zsh",
                     fmt::join(get_option_names(app), " "), commands, make_command_cases(app));
}

}  // namespace scribed
