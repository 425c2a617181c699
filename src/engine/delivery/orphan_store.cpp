#include "engine/delivery/orphan_store.h"

#include <map>

#include "util/error.h"

namespace scribed {
namespace {

constexpr std::size_t max_move_size = 256 * 1024;

class OrphanStore final : public Store {
 public:
  OrphanStore(const StoreContext& context, QueueId source, RequestSink& sink,
              DispositionLookup get_disposition)
      : env_(context.env),
        is_shared_(context.is_shared),
        source_(source),
        sink_(sink),
        get_disposition_(std::move(get_disposition)) {}

  void write(const MessageBatch& batch) override {
    if (std::exchange(retry_epoch_, batch.retry_epoch) != batch.retry_epoch) errors_.clear();
    std::map<std::string_view, std::vector<Message>> by_category;
    for (const Message& message : batch.messages) by_category[message.category].push_back(message);
    const std::string* first_error = nullptr;
    for (const auto& [category, messages] : by_category) {
      auto error = errors_.find(category);
      if (error == errors_.end()) {
        std::optional<std::string> reason = dispose(batch.with(messages).branch(hash(category)));
        if (!reason) continue;
        error = errors_.emplace(category, std::move(*reason)).first;
      }
      if (!first_error) first_error = &error->second;
    }
    if (first_error) throw Error("{}", *first_error);
  }

  void prepare_checkpoint(const PendingCheckpoint&) override {}
  void complete_checkpoint() override {}
  void on_checkpoint_committed() override {}
  StoreStatus get_status() const override { return {.type = "no route", .fans_out = is_shared_}; }

 private:
  /// Returns why the messages, all of one category, stay in this queue, if they do.
  std::optional<std::string> dispose(const MessageBatch& batch) {
    const std::string_view category = batch.messages.front().category;
    Disposition disposition{};
    env_.scheduler.call([&] { disposition = get_disposition_(category); });
    if (disposition.action == Disposition::Action::keep) return std::move(disposition.reason);
    if (disposition.action == Disposition::Action::discard) {
      env_.counters.count(Counter::ignored, batch.messages);
    } else if (!move(batch)) {
      return fmt::format("stored messages of {} wait to be moved to their new queue", category);
    }
    return std::nullopt;
  }

  /// In small calls, for which a nearly full volume still has room.
  bool move(const MessageBatch& batch) {
    for (std::span<const Message> rest = batch.messages; !rest.empty();) {
      std::size_t count = 0;
      for (std::size_t size = 0; count < rest.size() && size < max_move_size; ++count)
        size += weight(rest[count]);
      if (!submit(batch.with(rest.first(count)))) return false;
      rest = rest.subspan(count);
    }
    return true;
  }

  /// With positions, as another server would send them, so that a retry repeats nothing.
  bool submit(const MessageBatch& batch) {
    std::vector<Entry> entries;
    Positions positions{batch.stream, {}};
    for (const Message& message : batch.messages) {
      entries.push_back({message.category, message.text, message.time, message.metadata});
      positions.numbers.push_back(message.number);
    }
    bool is_moved = false;
    env_.scheduler.await([&](const Task& finish) {
      sink_.submit({.entries = entries,
                    .positions = std::move(positions),
                    .timeout = std::chrono::seconds(1),
                    .is_from_client = true,
                    .moved_from = source_,
                    .decided = [finish](bool accepted) { accepted ? void() : finish(); },
                    .done =
                        [finish, &is_moved](bool stored) {
                          is_moved = stored;
                          finish();
                        }});
    });
    return is_moved;
  }

  Environment& env_;
  bool is_shared_;
  QueueId source_;
  RequestSink& sink_;
  DispositionLookup get_disposition_;
  std::uint64_t retry_epoch_ = 0;
  std::map<std::string, std::string, std::less<>> errors_;  // by category, in this pass
};

}  // namespace

std::unique_ptr<Store> make_orphan_store(const StoreContext& context, QueueId source, RequestSink& sink,
                                         DispositionLookup get_disposition) {
  return std::make_unique<OrphanStore>(context, source, sink, std::move(get_disposition));
}

}  // namespace scribed
