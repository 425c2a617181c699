#pragma once

#include "programs/scribe_ctrl/output.h"
#include "programs/scribe_ctrl/server_locator.h"

namespace scribed {

struct TopCommand {
  double interval_seconds = 1;
  std::string view = "categories";
  std::string match;
  bool once = false;
};

/// Fills a terminal until the user quits. Anywhere else, it prints one report. Throws if the server cannot be
/// asked at first.
void run_top(const TopCommand& command, const ServerLocator& server, Format format);

}  // namespace scribed
