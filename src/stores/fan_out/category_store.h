#pragma once

#include "api/registry.h"

namespace scribed {

StoreType category_store_type();

/// A category store whose model is of type `model`, and has its keys in the store's own block.
StoreType per_category_type(const std::string& name, const StoreType& model);

}  // namespace scribed
