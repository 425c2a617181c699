#include "simulation/run.h"

#include <fmt/format.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "net/thrift_channel.h"
#include "simulation/machine.h"
#include "simulation/model.h"
#include "util/bytes.h"

namespace scribed::simulation {
namespace {

using namespace std::chrono_literals;
using Answer = Model::Answer;

constexpr Duration max_recovery = 200s;
constexpr int calls_between_faults = 3;

Entry make_entry(const Model::Sent& sent, Arena& arena) {
  const std::string call = std::to_string(sent.call);
  const Attribute attribute{"call", call};
  return {sent.category, sent.text, sent.get_time(),
          Metadata::create(arena, {sent.get_host(), sent.category, {&attribute, 1}})};
}

std::string decompress_zstd(const std::string& bytes) {
  std::string text(ZSTD_decompressBound(bytes.data(), bytes.size()) % (1U << 26U), '\0');
  const std::size_t size = ZSTD_decompress(text.data(), text.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) throw Error("a compressed file is damaged: {}", ZSTD_getErrorName(size));
  return text.substr(0, size);
}

class Run {
 public:
  Run(const Plan& plan, std::uint64_t seed, bool is_traced)
      : plan_(plan), world_{Simulator(seed), is_traced}, model_(plan) {
    for (const ServerPlan& server : plan.servers) {
      const int index = static_cast<int>(machines_.size());
      Machine& machine = add_machine(server);
      world_.trace(machine.name(),
                   fmt::format("journal_sync={} journal_max_size={} max_memory={}\n{}{}", server.journal_sync,
                               server.journal_max_size, server.max_memory, server.config(0),
                               plan.has(Fault::reload) ? server.config(1) : ""));
      if (server.has_scribe_spools) leave_scribe_spools(index);
      add_client(machine, index);
    }
    add_client(machines_.front(), 0);
    machines_.front().input = [this, sender = senders_++](Inlet& inlet) { feed(inlet, sender); };
  }

  ~Run() { simulator_.end(this); }

  Tally play() {
    world_.shelf.failing_percent = dice_.pick({2, 10, 30});
    for (int i = 0; i < plan_.fault_count; ++i) {
      fault_interval_ = dice_.spread(plan_.max_fault_interval);
      simulator_.run_for(fault_interval_);
      inject_fault(plan_.faults[dice_.below(plan_.faults.size())], machines_[dice_.below(machines_.size())]);
    }
    simulator_.run_for(fault_interval_);
    Tally tally;
    for (const Machine& machine : machines_) tally.power_losses += machine.power_losses();

    repair();
    drain_and_check();
    if (!world_.shelf.lines.empty()) return count(tally);
    // By now even journal_sync=no has synced, if the disk let it.
    for (Machine& machine : machines_) {
      machine.crash_soon(machine.plan().journal_sync || machine.failed_syncs() == 0);
    }
    drain_and_check();
    return count(tally);
  }

 private:
  Machine& add_machine(const ServerPlan& server) {
    Machine& machine = machines_.emplace_back(world_, server, fmt::format("server{}", machines_.size()));
    machine.disk().appends_leave_holes = plan_.appends_leave_holes;
    return machine;
  }

  // Traffic. It keeps pace with the faults, so that each meets messages on their way.

  void pause() {
    simulator_.sleep(dice_.below(2 * std::max<Duration>(fault_interval_, 30ms) / calls_between_faults));
  }

  void note(const std::vector<std::size_t>& ids, Answer answer) {
    for (const std::size_t id : ids) model_[id].answer = answer;
    world_.trace("sender", fmt::format("{} to {}: {}", ids.front(), ids.back(),
                                       answer == Answer::ok ? "OK" : "refused"));
  }

  /// After the faults it goes on until it is answered OK, which shows that the server takes calls again.
  void add_client(const Machine& machine, int server) {
    ++busy_senders_;
    simulator_.spawn(0s, this, [this, &machine, server, sender = senders_++] {
      for (bool is_done = false; !is_done; pause()) {
        try {
          ThriftChannel channel(world_.network, {{machine.name(), 1463}, {}, 1s});
          const std::vector<std::size_t> ids = model_.add_call(dice_, sender, server, dice_.between(1, 5));
          std::vector<Message> messages;
          messages.reserve(ids.size());
          Arena arena;
          for (const std::size_t id : ids) {
            const Entry entry = make_entry(model_[id], arena);
            messages.push_back({entry.category, entry.text, 0, entry.time, entry.metadata});
          }
          const bool is_last = is_repaired_;
          const bool ok = channel.log(messages, std::nullopt);
          note(ids, ok ? Answer::ok : Answer::try_later);
          is_done = ok && is_last;
        } catch (const Error&) {
          simulator_.sleep(50ms);
        }
      }
      --busy_senders_;
    });
  }

  /// An input that reads a source, and relies on its cursor alone to go on after a crash.
  void feed(Inlet& inlet, int sender) {
    const StateTable cursors = inlet.cursors("source");
    for (std::size_t next = cursors.empty() ? 0 : std::stoul(cursors.begin()->second);; pause()) {
      if (next == source_.size() && is_repaired_) break;
      if (next == source_.size()) source_.push_back(model_.add_call(dice_, sender, 0, dice_.between(1, 5)));
      is_source_read_ = false;
      const std::vector<Model::Sent> copies = [&] {
        std::vector<Model::Sent> sent;
        for (const std::size_t id : source_[next]) sent.push_back(model_[id]);
        return sent;
      }();
      std::vector<Entry> entries;
      entries.reserve(copies.size());
      Arena arena;
      for (const Model::Sent& sent : copies) entries.push_back(make_entry(sent, arena));
      if (inlet.submit(entries, {{"source", std::to_string(next + 1)}}, 20ms)) ++next;
    }
    is_source_read_ = true;
  }

  void leave_scribe_spools(int index) {
    const ServerPlan& server = plan_.servers[index];
    const int sender = senders_++;
    for (int number = 0; number < 2; ++number) {
      std::map<std::string, ByteWriter> files;
      const std::vector<std::size_t> ids = model_.add_call(dice_, sender, index, 10, true);
      for (const std::size_t id : ids) {
        const std::string& category = model_[id].category;
        ByteWriter& file = files[server.is_shared[0] ? "default" : join_path(category, category)];
        const auto add_frame = [&](const std::string& bytes) {
          file.word(static_cast<std::uint32_t>(bytes.size())).raw(bytes);
        };
        if (server.is_shared[0]) add_frame(category + "\n");
        add_frame(model_[id].text);
      }
      for (auto& [name, file] : files) {
        machines_[index].disk().put(fmt::format("/spool/{}/{}_{:05}", server.tree.id, name, number),
                                    file.take());
      }
      note(ids, Answer::ok);
    }
  }

  // Faults.

  void inject_fault(Fault fault, Machine& machine) {
    const Duration length = dice_.spread(2 * plan_.max_fault_interval);
    switch (fault) {
      case Fault::kill:
      case Fault::power_loss:
        return crash(machine, fault == Fault::power_loss && machine.plan().journal_sync);
      case Fault::restart:
        return machine.restart();
      case Fault::failed_sync:
      case Fault::full_disk:
      case Fault::broken_disk:
      case Fault::slow_disk:
        return machine.add_disk_fault({fault,
                                       dice_.pick<std::string>({"/", "/state", "/spool", "/out", "/out",
                                                                fmt::format("/out/{}", dice_.between(1, 4))}),
                                       dice_.pick({10, 40, 100}), simulator_.now() + length});
      case Fault::bad_network:
        world_.network.set_faults(machine.name(),
                                  {dice_.pick({0, 30, 100}), dice_.pick<Duration>({2ms, 3s})});
        return simulator_.after(length, this, [&] { world_.network.set_faults(machine.name(), {}); });
      case Fault::reload:
        if (dice_.one_in(2)) {
          machine.while_down = [&machine] { machine.switch_config(); };
          return dice_.one_in(2) ? machine.restart() : crash(machine, false);
        }
        return machine.switch_config();
      case Fault::restore:
        return back_up_or_restore();
      case Fault::clone:
        return clone();
    }
  }

  void crash(Machine& machine, bool loses_power) {
    machine.crash_soon(loses_power);
    simulator_.run_until([&] { return !machine.is_about_to_crash(); }, max_recovery);
    // Otherwise the next fault may meet the recovery.
    if (!dice_.one_in(4)) simulator_.run_until([&] { return machine.is_running(); }, 2s);
  }

  void back_up_or_restore() {
    Machine& machine = machines_.front();
    if (backup_.empty()) {
      backup_ = machine.disk().files_under("/state");
      for (std::size_t id = 0; id < model_.size(); ++id)
        in_backup_.push_back(model_[id].answer == Answer::ok);
      return world_.trace(machine.name(), "is backed up");
    }
    machine.while_down = [&] {
      machine.disk().put_directory("/state", std::exchange(backup_, {}));
      machine.is_restored = true;
    };
    crash(machine, false);
    world_.trace(machine.name(), "is restored");
    in_backup_.resize(model_.size());
    for (std::size_t id = 0; id < model_.size(); ++id) {
      if (model_[id].server == 0 && !in_backup_[id]) undone_.insert(id);
    }
    in_backup_.clear();
  }

  void clone() {
    if (machines_.size() > plan_.servers.size()) return;
    Machine& copy = add_machine(plan_.servers.front());
    copy.disk().put_directory("", machines_.front().disk().files_under(""));
    add_client(copy, 0);
  }

  // The end.

  void repair() {
    is_repaired_ = true;
    fault_interval_ = 100ms;
    world_.shelf.failing_percent = 0;
    for (Machine& machine : machines_) {
      machine.clear_disk_faults();
      world_.network.set_faults(machine.name(), {});
    }
    world_.trace("all", "are repaired");
    if (!simulator_.run_until([&] { return busy_senders_ == 0 && is_source_read_; }, max_recovery)) {
      throw Error("stall: a server refuses calls for good; {}", describe_pending_work());
    }
    for (const std::vector<std::size_t>& ids : source_) note(ids, Answer::ok);
    for (const std::size_t id : undone_) {
      if (model_[id].answer == Answer::ok) model_[id].answer = Answer::unknown;
    }
  }

  std::string describe_pending_work() const {
    for (const Machine& machine : machines_) {
      if (const std::string reason = machine.describe_pending_work(); !reason.empty())
        return machine.name() + ": " + reason;
    }
    return "";
  }

  /// A queue's status shows its spools only as of its last checkpoint, so rest must last longer than that.
  void wait_until_idle() {
    const TimePoint limit = simulator_.now() + max_recovery;
    for (int idle_check_count = 0; idle_check_count < 3;) {
      simulator_.run_for(3s);
      const std::string reason = describe_pending_work();
      idle_check_count = reason.empty() ? idle_check_count + 1 : 0;
      if (!reason.empty() && simulator_.now() > limit) throw Error("stall: {}", reason);
    }
  }

  void drain_and_check() {
    wait_until_idle();
    // A spool of one branch waits for the config that has this branch, on each server in turn.
    for (std::size_t i = 0; i < plan_.servers.size() && plan_.has(Fault::reload) && plan_.may_repeat(); ++i) {
      for (Machine& machine : machines_) machine.switch_config();
      wait_until_idle();
    }
    Outputs outputs(world_.shelf.lines.begin(), world_.shelf.lines.end());
    bool may_be_torn = plan_.may_repeat();
    for (Machine& machine : machines_) {
      may_be_torn |= machine.failed_syncs() > 0;
      // A timed rotation writes its scribe_meta line even at rest.
      may_be_torn |= !machine.plan().journal_sync && machine.power_losses() > 0;
      for (const auto& [path, bytes] : machine.disk().files_under("")) {
        if (machine.plan().redacts && bytes.contains(secret_text))
          throw Error("{} of {} holds a secret", path, machine.name());
      }
      for (auto& [path, bytes] : machine.disk().files_under("/out")) {
        if (path.contains("/.")) continue;  // an index, or a compression that a crash has interrupted
        if (path.ends_with(".zst")) bytes = decompress_zstd(bytes);
        world_.trace(machine.name(), fmt::format("has {}:\n{}", path, bytes));
        outputs.emplace(std::stoi(path.substr(std::string_view("/out/").size())), std::move(bytes));
      }
    }
    output_files_ = outputs.size();
    std::string kept_spools;
    for (Machine& machine : machines_) kept_spools += machine.read_kept_spools();
    model_.check(outputs, may_be_torn, kept_spools);
  }

  Tally count(Tally tally) {
    tally.output_files = output_files_;
    for (std::size_t id = 0; id < model_.size(); ++id) tally.answered_ok += model_[id].answer == Answer::ok;
    return tally;
  }

  const Plan& plan_;
  Cluster world_;
  Simulator& simulator_ = world_.simulator;
  Dice& dice_ = simulator_.dice();
  Model model_;
  Duration fault_interval_ = 100ms;
  bool is_repaired_ = false;
  int senders_ = 0;
  int busy_senders_ = 0;
  std::vector<std::vector<std::size_t>> source_;  // of the input, by cursor
  bool is_source_read_ = false;
  std::map<std::string, std::string> backup_;
  std::vector<bool> in_backup_;   // by message
  std::set<std::size_t> undone_;  // messages that a restore may have taken back
  std::size_t output_files_ = 0;
  std::deque<Machine> machines_;
};

}  // namespace

Tally run(const Plan& plan, std::uint64_t seed, bool is_traced) { return Run(plan, seed, is_traced).play(); }

}  // namespace scribed::simulation
