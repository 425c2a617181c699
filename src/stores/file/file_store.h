#pragma once

#include "api/registry.h"

namespace scribed {

StoreType file_store_type();
StoreType thriftfile_store_type();

}  // namespace scribed
