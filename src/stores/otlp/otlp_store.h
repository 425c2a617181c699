#pragma once

#include "api/registry.h"

namespace scribed {

StoreType otlp_store_type();

}  // namespace scribed
