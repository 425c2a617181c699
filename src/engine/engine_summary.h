#pragma once

#include "engine/server_config.h"

namespace scribed {

/// What concerns an engine as a whole, at one moment. A copy, for use on any thread.
struct EngineSummary {
  EngineOptions options;
  std::shared_ptr<const Routes> routes;
  std::uint64_t journal_bytes = 0;
  /// Why calls are refused whatever their category, or nothing.
  std::string refusal;
  std::uint64_t written_bytes = 0;  // by all queues, to their stores
};

}  // namespace scribed
