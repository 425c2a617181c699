#pragma once

#include "api/ingest_request.h"
#include "api/input.h"
#include "storage/state.h"

namespace scribed {

/// Carries the calls of inputs over to the loop, and keeps their cursors apart from the engine's own keys.
class JournalInlet final : public Inlet {
 public:
  JournalInlet(Scheduler& scheduler, RequestSink& sink, const StateTable& state)
      : scheduler_(scheduler), sink_(sink), state_(state) {}

  std::optional<Receipt> submit(std::span<const Entry> entries, std::vector<StateChange> cursors,
                                Duration timeout) override;
  StateTable cursors(std::string_view prefix) override;

 private:
  Scheduler& scheduler_;
  RequestSink& sink_;
  const StateTable& state_;
};

}  // namespace scribed
