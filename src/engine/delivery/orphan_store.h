#pragma once

#include "api/ingest_request.h"
#include "api/store.h"

namespace scribed {

/// What becomes of an orphan queue's messages of one category under the present config.
struct Disposition {
  enum class Action : std::uint8_t {
    move,     // into the queues of another route
    discard,  // they were accepted for a null store
    keep,
  };

  Action action;
  std::string reason{};  // for keeping them
};

/// Called on the loop.
using DispositionLookup = std::function<Disposition(std::string_view category)>;

/// The store of the queue `source`, to which no route is bound. It submits to `sink` the messages that can be
/// moved. It fails for those that are to be kept, which leaves them on disk and shows as WARNING.
std::unique_ptr<Store> make_orphan_store(const StoreContext& context, QueueId source, RequestSink& sink,
                                         DispositionLookup get_disposition);

}  // namespace scribed
