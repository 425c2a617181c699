#pragma once

#include "api/registry.h"
#include "net/stream.h"

namespace scribed {

StoreType network_store_type(Dialer& dialer, std::size_t max_idle_connections);

}  // namespace scribed
