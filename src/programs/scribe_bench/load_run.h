#pragma once

#include "net/address.h"
#include "programs/scribe_bench/load_plan.h"
#include "programs/scribe_bench/load_report.h"

namespace scribed {

/// Sends the planned load from the calling thread, one call in flight on each connection.
/// The clock starts once the calls are encoded and every connection is open.
/// Throws if a connection fails or the server takes nothing for the plan's timeout.
LoadReport run_load(const Address& server, const LoadPlan& plan);

}  // namespace scribed
