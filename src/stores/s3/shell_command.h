#pragma once

#include <string>
#include <string_view>

#include "util/time.h"

namespace scribed {

/// Runs `command` with /bin/sh, and returns its standard output. Throws Error if it fails, prints more than
/// 1 MiB or exceeds `timeout`. Errors call it `name`, since the command and its standard error may hold
/// secrets.
std::string run_shell_command(std::string_view name, const std::string& command, Duration timeout);

}  // namespace scribed
