#pragma once

#include <list>

#include "api/ingest_request.h"
#include "runtime/scheduler.h"

namespace scribed {

/// Carries the requests of one I/O thread to the sequencer, and their outcomes back. All that one loop
/// iteration produces crosses in one task. The requests' callbacks run, and are destroyed, on the I/O thread.
class SinkProxy final : public RequestSink {
 public:
  SinkProxy(Scheduler& io_loop, Scheduler& sequencer, RequestSink& sink)
      : sink_(sink), to_sequencer_{io_loop, sequencer}, to_io_loop_{sequencer, io_loop} {}

  void prepare(IngestRequest& request) const override { sink_.prepare(request); }
  /// I/O thread only.
  void submit(IngestRequest request) override;

 private:
  /// Used on the `source` thread.
  struct TaskBatcher {
    Scheduler& source;
    Scheduler& target;
    std::vector<Task> tasks{};

    void post(Task task);
  };
  struct PendingRequest {
    IngestRequest request;
    std::function<void(bool)> decided;
    std::function<void(bool)> done;
  };

  RequestSink& sink_;
  TaskBatcher to_sequencer_;
  TaskBatcher to_io_loop_;
  std::list<PendingRequest> pending_;
};

}  // namespace scribed
