#pragma once

#include <string>
#include <vector>

#include "api/traffic_meter.h"
#include "engine/delivery/store_queue.h"
#include "engine/engine_summary.h"
#include "engine/ingest/message_sampler.h"

namespace scribed {

struct InputStatus {
  std::string type;
  std::string name;  // unique among the inputs of its type
  TrafficTotals traffic;
  InputDetails details;
};

/// What admin interfaces can ask of a running server. Its methods may block, so the loop must not call them.
class Control {
 public:
  enum class Phase { starting, serving, stopping };

  struct ReloadResult {
    bool ok = false;
    std::vector<std::string> lines;  // errors, warnings, and keys that need a restart
  };

  virtual ~Control() = default;

  /// Reads the config again. On any error, the running one stays.
  virtual ReloadResult reload() = 0;

  /// Returns at once; the server then drains and exits.
  virtual void request_stop() = 0;

  virtual Phase phase() const = 0;
  virtual WallTime started_at() const = 0;

  /// Whether the last reload, if there was one, was refused.
  virtual bool has_stale_config() const = 0;

  virtual std::vector<InputStatus> get_inputs() const = 0;
  virtual SenderTable::Snapshot get_senders() const = 0;
  virtual std::uint64_t get_received_bytes() const = 0;
  /// For the line numbers of the running config.
  virtual SourceMap get_source_map() = 0;

  /// These ask the loop, and must wait until the server is past `starting`.
  virtual EngineSummary summary() = 0;
  virtual std::vector<QueueStatus> queues() = 0;
  virtual std::vector<TappedMessage> tap(std::int64_t id, const std::string& pattern) = 0;
};

}  // namespace scribed
