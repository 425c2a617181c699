#pragma once

#include "api/registry.h"

namespace scribed {

StoreType multi_store_type();

}  // namespace scribed
