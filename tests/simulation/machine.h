#pragma once

#include "api/input.h"
#include "simulation/flaky_store.h"
#include "simulation/plan.h"
#include "support/memory_file_system.h"
#include "support/simulated_network.h"

namespace scribed::simulation {

/// What the machines of a run share.
struct Cluster {
  Simulator simulator;
  bool is_traced = false;
  SimulatedNetwork network{simulator};
  FlakyShelf shelf{};

  void trace(std::string_view who, std::string_view line) const;
};

/// A disk, and the real engine and stores on it, which are started again whenever they end.
class Machine {
 public:
  struct DiskFault {
    Fault fault;            // one of the four that concern the disk
    std::string directory;  // and all below it
    int percent;            // of the operations that it can hit
    TimePoint until;
  };

  /// Runs on a fiber of each process, as an input does on its thread.
  std::function<void(Inlet&)> input;
  /// Is called once, when the process has ended and before the next starts.
  Task while_down;
  /// Its state_dir comes from a backup, and may list spool files that were delivered since.
  bool is_restored = false;

  Machine(Cluster& world, const ServerPlan& plan, std::string name);
  ~Machine();

  /// Ends the process at one of its next file operations, or soon in any case.
  void crash_soon(bool loses_power);
  bool is_about_to_crash() const { return crash_.has_value(); }
  bool is_running() const { return process_ != nullptr; }
  /// Drains, closes and starts again.
  void restart();
  /// Changes the config file, and has the process reload it.
  void switch_config();

  void add_disk_fault(const DiskFault& fault) { disk_faults_.push_back(fault); }
  void clear_disk_faults() { disk_faults_.clear(); }

  /// Why the server is not yet running with everything delivered and no warning, or nothing.
  std::string describe_pending_work() const;

  /// The bytes of the spools that the status reports as kept for the operator, since no config uses them.
  std::string read_kept_spools();

  const std::string& name() const { return name_; }
  const ServerPlan& plan() const { return plan_; }
  MemoryFileSystem& disk() { return disk_; }
  int power_losses() const { return power_losses_; }
  int failed_syncs() const { return failed_syncs_; }

 private:
  struct Process;
  struct Crash {
    bool loses_power;
    int operations_left;
  };

  void start();
  void check_no_damage_reported() const;
  void serve(std::string request, const SimulatedNetwork::Reply& reply);
  void close_when_idle();
  void end_process();
  bool permit(MemoryFileSystem::Operation operation, const std::string& path);

  Cluster& world_;
  Simulator& simulator_;
  const ServerPlan& plan_;
  std::string name_;
  MemoryFileSystem disk_;
  std::unique_ptr<Process> process_;
  std::vector<DiskFault> disk_faults_;
  std::optional<Crash> crash_;
  int version_ = 0;
  int power_losses_ = 0;
  int failed_syncs_ = 0;
};

}  // namespace scribed::simulation
