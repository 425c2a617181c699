#pragma once

// A queue remembers the spools of its tree, so that their messages are not stranded when a later config has
// no buffer store at that place.

#include "api/registry.h"
#include "api/routes.h"

namespace scribed {

/// Makes the tree of one queue. A forgotten spool that served the whole of an earlier tree is delivered into
/// it.
std::unique_ptr<Store> build_tree(const Route& route, const StoreContext& context,
                                  const SpoolAttacher& attach);

/// Where a buffer store without a secondary spools, relative to the state directory.
std::string get_default_spool_directory(const StoreContext& context);

/// Whether such a spool, at or below the store of `context`, held messages at the last checkpoint.
bool has_default_spool(const StoreContext& context);

/// Whether the tree that last had a spool was made from another config.
bool has_changed_since_spooling(const StoreContext& context);

/// Remembers the spools of an opened tree. One that served only a branch of an earlier tree cannot be
/// delivered: it is kept, and raised in `unreferenced_spool`.
///
/// Returns a label for the queue's streams, which changes when a spool is stranded. Later messages then pass
/// those in the spool, and must not make them look delivered.
std::uint64_t track_spools(const Route& route, const StoreStatus& tree, const StoreContext& context,
                           HealthCondition& unreferenced_spool);

}  // namespace scribed
