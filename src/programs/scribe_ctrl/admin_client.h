#pragma once

#include <ScribedAdmin.h>

#include "programs/scribe_ctrl/server_locator.h"
#include "runtime/clock.h"

namespace scribed {

using AdminClient = admin::ScribedAdminClient;

/// `timeout` is for connecting and for each reply.
AdminClient connect_admin(const ServerLocator& server, Duration timeout = std::chrono::seconds(30));

/// Whether the server answered that it has no such method, as an original Scribe does.
bool is_unknown_method(const std::exception& error);

/// What to tell the user of a failed call. Printable.
std::string explain(const std::exception& error);

}  // namespace scribed
