#pragma once

#include "api/registry.h"

namespace scribed {

StoreType bucket_store_type();

}  // namespace scribed
