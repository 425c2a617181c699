#pragma once

#include "api/registry.h"

namespace scribed {

StoreType elasticsearch_store_type();

}  // namespace scribed
