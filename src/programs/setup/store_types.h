#pragma once

#include "api/registry.h"
#include "net/stream.h"

namespace scribed {

/// Adds every store type. `dialer` must outlive the registry and its stores.
void add_store_types(Registry& registry, Dialer& dialer, std::size_t max_idle_connections = 1000);

}  // namespace scribed
