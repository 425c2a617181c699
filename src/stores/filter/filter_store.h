#pragma once

#include "api/registry.h"

namespace scribed {

StoreType filter_store_type();

}  // namespace scribed
