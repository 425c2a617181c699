#pragma once

#include "net/stream.h"
#include "programs/scribe_ctrl/category_files.h"
#include "programs/scribe_ctrl/output.h"

namespace scribed {

struct ReplayCommand {
  std::string destination;  // HOST[:PORT]
  TlsOptions tls{};
  bool with_categories = false;  // of Scribe's spool files
};

/// Sends the selected messages of a category or of spool files to a server, and returns the exit status.
int run_replay(const Selection& selection, const ReplayCommand& command, const ServerLocator& server,
               Format format);

}  // namespace scribed
