#pragma once

#include "api/registry.h"
#include "net/stream.h"

namespace scribed {

StoreType redis_store_type(Dialer& dialer);

}  // namespace scribed
