#pragma once

#include "api/registry.h"

namespace scribed {

StoreType null_store_type();

}  // namespace scribed
