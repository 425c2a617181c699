#include "programs/scribed/input_monitor.h"

#include <algorithm>

namespace scribed {
namespace {

class MeteredInlet final : public Inlet {
 public:
  MeteredInlet(Inlet& inlet, TrafficMeter& meter) : inlet_(inlet), meter_(meter) {}

  std::optional<Receipt> submit(std::span<const Entry> entries, std::vector<StateChange> changes,
                                Duration timeout) override {
    std::optional<Receipt> receipt = inlet_.submit(entries, std::move(changes), timeout);
    if (receipt) meter_.record_request(entries);
    return receipt;
  }
  StateTable cursors(std::string_view prefix) override { return inlet_.cursors(prefix); }

 private:
  Inlet& inlet_;
  TrafficMeter& meter_;
};

}  // namespace

/// Owns an input, with its meter and its row.
class InputMonitor::MonitoredInput final : public Input {
 public:
  MonitoredInput(InputMonitor& monitor, const InputSpec& spec, Inlet& inlet, MetadataFactory metadata)
      : monitor_(monitor),
        meter_(std::make_shared<TrafficMeter>(monitor.env_.clock, monitor.senders_)),
        inlet_(inlet, *meter_),
        input_(spec.factory({monitor.env_, inlet_, std::move(metadata), meter_})),
        row_(monitor.add_row({spec.type, spec.name, meter_, input_.get()})) {}

  ~MonitoredInput() override { monitor_.remove_row(row_); }

  void reload() override { input_->reload(); }

 private:
  InputMonitor& monitor_;
  std::shared_ptr<TrafficMeter> meter_;
  MeteredInlet inlet_;
  std::unique_ptr<Input> input_;
  RowHandle row_;
};

std::unique_ptr<Input> InputMonitor::start_input(const InputSpec& spec, Inlet& inlet,
                                                 MetadataFactory metadata) {
  return std::make_unique<MonitoredInput>(*this, spec, inlet, std::move(metadata));
}

std::shared_ptr<TrafficMeter> InputMonitor::add_builtin_input(std::string type, const std::string& name) {
  return add_row({std::move(type), name, std::make_shared<TrafficMeter>(env_.clock, senders_), nullptr})
      ->meter;
}

std::vector<InputStatus> InputMonitor::get_inputs() const {
  const std::scoped_lock lock(mutex_);
  std::vector<InputStatus> inputs;
  inputs.reserve(rows_.size());
  for (const Row& row : rows_) {
    inputs.push_back(
        {row.type, row.name, row.meter->get_totals(), row.input ? row.input->get_details() : InputDetails{}});
  }
  return inputs;
}

std::uint64_t InputMonitor::get_received_bytes() const {
  const std::scoped_lock lock(mutex_);
  std::uint64_t byte_count = stopped_input_bytes_;
  for (const Row& row : rows_) byte_count += row.meter->get_totals().byte_count;
  return byte_count;
}

InputMonitor::RowHandle InputMonitor::add_row(Row row) {
  const std::scoped_lock lock(mutex_);
  const std::string base_name = row.name;
  const auto has_same_name = [&](const Row& other) {
    return other.type == row.type && other.name == row.name;
  };
  for (int number = 2; std::ranges::any_of(rows_, has_same_name); ++number)
    row.name = fmt::format("{}#{}", base_name, number);
  return rows_.insert(rows_.end(), std::move(row));
}

void InputMonitor::remove_row(RowHandle row) {
  const std::scoped_lock lock(mutex_);
  stopped_input_bytes_ += row->meter->get_totals().byte_count;
  rows_.erase(row);
}

}  // namespace scribed
