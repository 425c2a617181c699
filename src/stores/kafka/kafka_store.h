#pragma once

#include "api/registry.h"

namespace scribed {

StoreType kafka_store_type();

}  // namespace scribed
