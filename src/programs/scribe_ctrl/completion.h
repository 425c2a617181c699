#pragma once

#include <string>

namespace CLI {
class App;
}

namespace scribed {

/// Completion scripts for the subcommands and options that `app` declares.
std::string make_bash_completion(const CLI::App& app);
std::string make_zsh_completion(const CLI::App& app);

}  // namespace scribed
