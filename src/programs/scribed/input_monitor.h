#pragma once

#include <list>
#include <mutex>

#include "engine/control.h"

namespace scribed {

/// Measures the traffic of every input, whatever its type, and of every sender. Thread-safe.
class InputMonitor {
 public:
  explicit InputMonitor(Environment& env) : env_(env) {}

  /// Runs the factory of `spec`. The input is listed until it is destroyed, which must precede the monitor.
  std::unique_ptr<Input> start_input(const InputSpec& spec, Inlet& inlet, MetadataFactory metadata);
  /// Lists an input that has no <input> block and runs until the server stops.
  std::shared_ptr<TrafficMeter> add_builtin_input(std::string type, const std::string& name);

  std::vector<InputStatus> get_inputs() const;
  SenderTable::Snapshot get_senders() const { return senders_->get_snapshot(); }
  /// Includes the inputs that have stopped.
  std::uint64_t get_received_bytes() const;

 private:
  class MonitoredInput;
  struct Row {
    std::string type;
    std::string name;
    std::shared_ptr<TrafficMeter> meter;
    const Input* input;  // null for a built-in one
  };
  using RowHandle = std::list<Row>::iterator;

  /// Appends a number to the name if another row of the type has it.
  RowHandle add_row(Row row);
  void remove_row(RowHandle row);

  Environment& env_;
  std::shared_ptr<SenderTable> senders_ = std::make_shared<SenderTable>();
  mutable std::mutex mutex_;
  std::list<Row> rows_;
  std::uint64_t stopped_input_bytes_ = 0;
};

}  // namespace scribed
