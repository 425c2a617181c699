#pragma once

#include "api/registry.h"

namespace scribed {

StoreType http_store_type();

}  // namespace scribed
