// A member of a consumer group. The ticket of a batch is the ids of its entries, which are acknowledged once
// they are on disk. Entries that were delivered and never submitted are still pending, and are read again.

#include <boost/json/serialize.hpp>
#include <ranges>

#include "inputs/redis/categorizer.h"
#include "inputs/redis/handover.h"

namespace scribed::redis {
namespace {

constexpr std::chrono::minutes loss_warning_duration{10};

// Deleting a consumer drops what is pending for it, and a clone of this machine may still use the name.
constexpr std::string_view retire_lua = R"(
if #redis.call('XPENDING', KEYS[1], ARGV[1], '-', '+', 1, ARGV[2]) == 0 then
  redis.call('XGROUP', 'DELCONSUMER', KEYS[1], ARGV[1], ARGV[2])
end
)";

std::string consumer_named(std::string_view name) { return fmt::format("scribed-{}", name); }

void borrow_ids(Command& command, std::string_view ticket) {
  for (const auto id : std::views::split(ticket, ' ')) command.borrow(std::string_view(id));
}

class StreamReader final : public Reader {
 public:
  explicit StreamReader(ReaderContext& context)
      : context_(context),
        options_(context.options),
        handover_(context, "stream " + options_.group),
        consumer_(consumer_named(handover_.name())),
        sizer_(options_),
        categorizer_(context),
        loss_condition_(context.env.health, "redis input " + options_.key) {}

  void run() override {
    if (!handover_.sign_on()) return;
    while (!context_.is_stopping()) {
      try {
        read_unfinished();
        read_new(context_.env.clock.now() + options_.claim_timeout / 2);
      } catch (const Refusal& refusal) {
        if (refusal.code != "NOGROUP") throw;
        create_group();
      }
    }
    handover_.wait_for_all();
    acknowledge();
    handover_.erase_cursors();
  }

 private:
  Replies ask(const Command& command) { return context_.client.run(Request(options_.key).add(command)); }
  std::string count() const { return std::to_string(sizer_.count()); }

  void create_group() {
    try {
      ask({"XGROUP", "CREATE", options_.key, options_.group, "0", "MKSTREAM"});
    } catch (const Refusal& refusal) {
      if (refusal.code != "BUSYGROUP") throw;
    }
  }

  void read_unfinished() {
    settle();  // or what is on its way to the disk would be read again
    for (const std::string& name : handover_.earlier_names()) read_pending(consumer_named(name));
    read_pending(consumer_);
    settle();
    if (context_.is_stopping()) return;
    retire_earlier_consumers();
    take_over();
  }

  void read_pending(const std::string& consumer) {
    for (std::string after = "0"; may_read();) {
      const Replies replies = ask({"XREADGROUP", "GROUP", options_.group, consumer, "COUNT", count(),
                                   "STREAMS", options_.key, after});
      const Value entries = replies[0][0][1];
      if (entries.size() == 0) return;
      after = entries[entries.size() - 1][0].text();
      submit(entries, replies.bytes(), consumer);
    }
  }

  void retire_earlier_consumers() {
    static const Script script(retire_lua);
    for (const std::string& name : handover_.earlier_names()) {
      context_.client.run(
          Request(options_.key, &script)
              .add({"EVALSHA", script.digest, "1", options_.key, options_.group, consumer_named(name)}));
    }
    handover_.forget_earlier_names();
  }

  void take_over() {
    const std::string idle_time = std::to_string(options_.claim_timeout.count());
    for (std::string start = "0-0"; may_read();) {
      const Replies replies =
          ask({"XAUTOCLAIM", options_.key, options_.group, consumer_, idle_time, start, "COUNT", count()});
      // Redis 7 drops deleted entries from the group and lists them. Redis 6.2 leaves them to read_pending().
      if (replies[0].size() > 2) record_deleted_entries(replies[0][2].size());
      submit(replies[0][1], replies.bytes(), consumer_);
      start = replies[0][0].text();
      if (start == "0-0") return;
    }
  }

  void read_new(TimePoint until) {
    while (context_.env.clock.now() < until && may_read()) {
      if (context_.env.clock.now() >= loss_warning_end_) loss_condition_.withdraw();
      const bool blocks = handover_.empty();
      const auto time = context_.blocking_time();
      Command read{"XREADGROUP", "GROUP", options_.group, consumer_, "COUNT", count()};
      if (blocks) read.add("BLOCK").add(time.count());
      Request request(options_.key);
      request.add(read.add("STREAMS").add(options_.key).add(">")).blocks_for(time);
      const auto run = [&] { return context_.client.run(request); };
      const Replies replies = blocks ? context_.abortably(run) : run();
      context_.note_working();
      if (!replies[0].is_nil()) {
        submit(replies[0][0][1], replies.bytes(), consumer_);
      } else {
        blocks ? handover_.erase_cursors() : handover_.wait_for_oldest();
      }
    }
  }

  /// Acknowledges what it can, and waits while too much is on its way to the disk. False means stop.
  bool may_read() {
    for (acknowledge(); handover_.is_full() && !context_.is_stopping(); acknowledge())
      handover_.wait_for_oldest();
    return !context_.is_stopping();
  }

  void settle() {
    for (acknowledge(); !handover_.empty() && !context_.is_stopping(); acknowledge())
      handover_.wait_for_oldest();
  }

  void acknowledge() {
    const std::vector<std::string> tickets = handover_.stored();
    if (tickets.empty()) return;
    Request request(options_.key);
    for (const std::string& ticket : tickets) {
      Command command{"XACK", options_.key, options_.group};
      borrow_ids(command, ticket);
      request.add(command);
    }
    context_.client.run(request);
    handover_.released(tickets.size());
  }

  /// Returns once the entries are submitted, or the input is stopping.
  void submit(Value entries, std::size_t bytes, const std::string& consumer) {
    sizer_.note(entries.size(), bytes);
    categorizer_.clear();
    objects_.clear();
    std::string ticket;
    std::size_t deleted_count = 0;
    for (const Value entry : entries) {
      if (entry.is_nil()) continue;  // this and the next were deleted from the stream while pending
      if (entry[1].is_nil()) {
        ++deleted_count;
      } else {
        categorizer_.add(message_of(entry[1]));
      }
      ticket.append(ticket.empty() ? "" : " ").append(entry[0].text());
    }
    TimePoint renewed_at = context_.env.clock.now();
    while (!ticket.empty()) {
      if (handover_.submit(categorizer_.entries(), ticket)) return record_deleted_entries(deleted_count);
      if (context_.is_stopping()) return;
      acknowledge();
      context_.note_working();
      if (context_.env.clock.now() - renewed_at < options_.claim_timeout / 4) continue;
      renewed_at = context_.env.clock.now();
      Command renew{"XCLAIM", options_.key, options_.group, consumer, "0"};
      borrow_ids(renew, ticket);
      renew.borrow("JUSTID");
      ask(renew);
    }
  }

  void record_deleted_entries(std::size_t count) {
    if (count == 0) return;
    context_.env.counters.of(options_.usual_category())->add(Counter::lost, count);
    loss_condition_.withdraw();  // so that each loss is logged
    loss_condition_.raise(
        fmt::format("{} pending entries of group {} are lost: they were trimmed or deleted from the stream",
                    count, options_.group));
    loss_warning_end_ = context_.env.clock.now() + loss_warning_duration;
  }

  std::string_view message_of(Value fields) {
    if (fields.size() == 2) return fields[1].text();
    for (auto at = fields.begin(); at != fields.end() && !options_.field.empty(); ++at) {
      const std::string_view name = (*at).text();
      const std::string_view value = (*++at).text();
      if (name == options_.field) return value;
    }
    // By hand, since a name may come twice.
    std::string& object = objects_.emplace_back();
    std::size_t words = 0;
    for (const Value word : fields) {
      object += words == 0 ? '{' : (words % 2 == 0 ? ',' : ':');
      object += boost::json::serialize(boost::json::string_view(word.text()));
      ++words;
    }
    return object += '}';
  }

  ReaderContext& context_;
  const InputOptions& options_;
  Handover handover_;
  std::string consumer_;
  BatchSizer sizer_;
  Categorizer categorizer_;
  HealthCondition loss_condition_;
  TimePoint loss_warning_end_{};
  std::deque<std::string> objects_;  // messages of the present batch that are made of several fields
};

}  // namespace

std::unique_ptr<Reader> make_stream_reader(ReaderContext& context) {
  return std::make_unique<StreamReader>(context);
}

}  // namespace scribed::redis
