#pragma once

#include <span>

#include "programs/setup/settings.h"

namespace scribed {

/// Reports an error for each of `upstreams` that is a port on which a server with `settings` listens. Host
/// names are looked up in the hosts file only, so that the check sends nothing and cannot block.
void check_forwarding_loops(std::span<const UpstreamSpec> upstreams, const Settings& settings,
                            Diagnostics& diagnostics);

}  // namespace scribed
