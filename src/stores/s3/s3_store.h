#pragma once

#include "api/registry.h"

namespace scribed {

StoreType s3_store_type();

}  // namespace scribed
