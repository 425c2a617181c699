#pragma once

// Commands that return an exit status, and throw if the server cannot be asked.

#include "programs/scribe_ctrl/output.h"
#include "programs/scribe_ctrl/server_locator.h"

namespace scribed {

/// One of Scribe's own commands. They work against any Scribe.
int run_fb303_command(const std::string& command, const ServerLocator& server, Format format);

/// Prints a sample of the messages that match until it is interrupted, or has printed `count` if that is not
/// 0.
int run_tap(const std::string& pattern, std::uint64_t count, const ServerLocator& server, Format format);

}  // namespace scribed
