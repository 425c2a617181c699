#pragma once

// Questions about a tree that does not exist yet.

#include <set>

#include "api/store.h"
#include "storage/spool.h"

namespace scribed {

SpoolOptions spool_options_of(const Output& output, std::string category);

/// The categories that have a spool on disk, given a model described for `any_category`.
/// It does not look at those of `known`.
std::set<std::string> find_spooled_categories(Environment& env, const StoreStatus& model,
                                              const std::set<std::string>& known = {});

/// Likewise, the categories that have local output files to which retention applies.
std::set<std::string> find_categories_with_retention(Environment& env, const StoreStatus& model,
                                                     const std::set<std::string>& known = {});

/// The union of both: the categories that need a copy of `model` before any message arrives.
std::set<std::string> find_categories_on_disk(Environment& env, const StoreStatus& model,
                                              const std::set<std::string>& known = {});

/// Returns `context`, with `defers_file_creation` set if it is that of a copy and any store that `factory`
/// makes has retention.
StoreContext configure_file_creation(const StoreFactory& factory, StoreContext context);

}  // namespace scribed
