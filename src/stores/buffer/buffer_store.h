#pragma once

#include "api/registry.h"

namespace scribed {

StoreType buffer_store_type();

/// A SpoolAdopter: a buffer store that uses its spool only until it has been emptied.
std::unique_ptr<Store> attach_spool(const StoreFactory& tree, const Output& spool,
                                    const StoreContext& context);

}  // namespace scribed
