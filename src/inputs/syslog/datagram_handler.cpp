#include <algorithm>
#include <ranges>

#include "inputs/syslog/record_decoder.h"
#include "protocols/syslog/syslog_framer.h"

namespace scribed::syslog {
namespace {

using namespace std::chrono_literals;

/// Each datagram is one record.
class DatagramHandler {
 public:
  DatagramHandler(std::shared_ptr<const Settings> settings, Inlet& inlet, Overflow overflow)
      : settings_(std::move(settings)), inlet_(inlet), overflow_(overflow), log_(settings_->env) {}

  void submit_datagrams(std::span<const Datagram> datagrams, const std::stop_token& stop) {
    EntryBuffer buffer;
    buffer.entries.reserve(datagrams.size());
    RecordDecoder decoder(*settings_, buffer, to_timestamp(settings_->env.clock.wall_time()));
    for (const Datagram& datagram : datagrams) {
      if (const std::string_view record = strip_terminator(datagram.bytes); !record.empty())
        decoder.add_record(record, datagram.host);
    }
    if (buffer.entries.empty()) return;
    while (!inlet_.submit(buffer.entries, {}, is_dropping_ ? Duration::zero() : submit_timeout)) {
      if (overflow_ == Overflow::drop || stop.stop_requested()) return submit_or_drop(buffer.entries);
      settings_->env.sleep(10ms);
    }
    is_dropping_ = false;
  }

 private:
  /// The socket's buffer covers this wait. It is not repeated while a queue stays full.
  static constexpr Duration submit_timeout = 100ms;

  /// Submits each category on its own, so that a full queue costs only its own messages.
  void submit_or_drop(std::vector<Entry>& entries) {
    is_dropping_ = true;
    std::ranges::stable_sort(entries, {}, &Entry::category);
    const auto has_same_category = [](const Entry& left, const Entry& right) {
      return left.category == right.category;
    };
    for (const auto run : entries | std::views::chunk_by(has_same_category)) {
      if (inlet_.submit(run, {}, Duration::zero())) continue;
      settings_->env.counters.count(Counter::datagrams_dropped, run);
      log_.write_warning(fmt::format("syslog input: dropped {} datagrams: the queue of category {} is full",
                                     run.size(), run.front().category));
    }
  }

  std::shared_ptr<const Settings> settings_;
  Inlet& inlet_;
  Overflow overflow_;
  bool is_dropping_ = false;
  ThrottledLog log_;
};

}  // namespace

DatagramListener::Handler make_datagram_handler(std::shared_ptr<const Settings> settings, Inlet& inlet,
                                                Overflow overflow) {
  return std::bind_front(&DatagramHandler::submit_datagrams,
                         std::make_shared<DatagramHandler>(std::move(settings), inlet, overflow));
}

}  // namespace scribed::syslog
