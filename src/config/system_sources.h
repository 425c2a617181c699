#pragma once

#include "config/syntax.h"

namespace scribed {

/// The real file system, and the process's environment.
ConfigSources make_system_sources();

}  // namespace scribed
