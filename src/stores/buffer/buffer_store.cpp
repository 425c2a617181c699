#include "stores/buffer/buffer_store.h"

//                 the primary fails
//   STREAMING ───────────────────────▶ DISCONNECTED ◀─┐
//       ▲                                   │         │ the primary fails
//       │ the spool is empty     retry time │         │
//       └──────────────── SENDING_BUFFER ◀──┘─────────┘
//
// New messages go to the primary while STREAMING, and otherwise to the secondary, behind the backlog.
// Invariant: every change between the two is preceded by a checkpoint of both, so that a message that one
// side has not synced is never hidden by the marks of the other. If that fails, the queue goes back to its
// last one.

#include "api/backpressure_error.h"
#include "api/deduplicating_store.h"
#include "api/routes.h"
#include "stores/buffer/buffer_options.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

// Then the queue has its turn, so that it does not fill meanwhile.
constexpr std::int64_t replay_turn = 4 * 1024 * 1024;

class BufferStore final : public DeduplicatingStore {
 public:
  BufferStore(const StoreContext& context, std::shared_ptr<const BufferOptions> options,
              std::optional<Output> output, bool is_attached)
      : DeduplicatingStore(context, "buffer:" + (output ? identity_of(*output) : context.path)),
        options_(std::move(options)),
        output_(std::move(output)),
        is_attached_(is_attached),
        label_(hash(output_ ? identity_of(*output_) : "")),
        primary_(options_->primary(context.child("primary"))),
        secondary_(options_->secondary ? options_->secondary(context.child("secondary")) : nullptr),
        retry_(options_->retry),
        category_(context.category),
        condition_(env_.health, "category " + category_) {
    if (output_) spool_.emplace(env_, options_->spool_options(*output_, context));
  }

  void open() override {
    if (!has_started_) start();
    if (is_passing_through()) primary_->open();
  }

  bool begin_write(const MessageBatch& batch, const Task& on_ready) override {
    const MessageBatch rest = get_appendable(batch);
    return has_started_ && state_ == State::streaming && !rest.messages.empty() &&
           primary_->begin_write(make_primary_batch(rest), on_ready);
  }

  void run_maintenance() override {
    check_usable();
    if (!has_started_) start();
    if (state_ == State::disconnected && env_.clock.now() >= retry_at_) reconnect();
    if (state_ == State::sending_buffer) send_buffer();
    if (state_ == State::disconnected) host_.wake_at(retry_at_);
    use_primary([&] { primary_->run_maintenance(); });
    if (secondary_) secondary_->run_maintenance();
  }

  void on_checkpoint_committed() override {
    DeduplicatingStore::on_checkpoint_committed();
    if (secondary_) secondary_->on_checkpoint_committed();
    if (std::exchange(ends_retries_of_primary_, false)) primary_->on_checkpoint_committed();
  }

  StoreStatus get_status() const override {
    static constexpr std::array names{"STREAMING", "DISCONNECTED", "SENDING_BUFFER"};
    StoreStatus view{
        .type = "buffer", .state = names[std::to_underlying(state_)], .children = {primary_->get_status()}};
    if (secondary_) {
      view.children.push_back(secondary_->get_status());
    } else {
      view.children.push_back(
          {.type = "spool",
           .target = output_ ? join_path(output_->directory, output_->base + ".*") : "under state_dir",
           .backlog = !spool_ || spool_->empty() ? 0 : std::max<std::uint64_t>(backlog(), 1),
           .output = output_,
           .is_unread = !has_started_});
    }
    return view;
  }

 private:
  enum class State { streaming, disconnected, sending_buffer };

  // The state machine.

  void start() {
    if (spool_) {
      if (!claim_) claim_ = claim_output(env_, *output_);
      spool_->open();
      spool_->sync_removals();
    }
    has_started_ = true;
    if (spool_ && !spool_->empty()) state_ = State::sending_buffer;
    host_.wake_at(env_.clock.now());
    use_primary([&] { primary_->open(); });
  }

  void append(const MessageBatch& batch) override {
    if (!has_started_) start();
    const bool overtakes = state_ == State::sending_buffer && options_->flush_streaming;
    if ((state_ == State::streaming || overtakes) && send(overtakes ? batch.branch(0) : batch)) return;
    host_.commit();  // in case that failed at the switch
    if (secondary_) return secondary_->write(batch.branch(label_ + 1));
    spool_->append(batch);
    if (state_ == State::sending_buffer) {
      live_bytes_ += static_cast<std::int64_t>(batch.bytes());
      host_.wake_at(env_.clock.now());
    }
    if (state_ == State::disconnected) report_warning();
  }

  void disconnect(const std::exception& error) {
    state_ = State::disconnected;
    ++retry_epoch_;
    retry_at_ = env_.clock.now() + retry_.after_failure(env_.random);
    host_.wake_at(retry_at_);
    env_.counters.of(category_)->add(Counter::retries);
    const char* condition =
        dynamic_cast<const BackpressureError*>(&error) ? "applies backpressure" : "is down";
    error_text_ = dynamic_cast<const QuietError*>(&error)
                      ? ""
                      : fmt::format("the primary {}: {}", condition, error.what());
    report_warning();
  }

  void reconnect() {
    checkpoint_both();
    state_ = State::sending_buffer;
    live_bytes_ = 0;
    // With a backlog, sending it is the test. It may well avoid the one child that cannot be opened.
    if (!spool_ || spool_->empty()) use_primary([&] { primary_->open(); });
  }

  void send_buffer() {
    std::int64_t budget = replay_budget();
    if (budget <= 0) return;
    for (bool is_sent = !spool_; !is_sent;) {
      Spool::Cursor next = cursor_;
      const SpoolBatch spooled = spool_->read(next, budget);
      const MessageBatch batch{spooled.stream, spooled.messages};
      is_sent = batch.messages.empty();
      if (!is_sent && !send(batch)) return;
      cursor_ = next;
      if (!is_sent && cursor_.file != synced_cursor_.file) checkpoint_both();
      const auto bytes = static_cast<std::int64_t>(batch.bytes());
      reserve_replay_memory(bytes);
      budget -= bytes;
      if (!is_sent && budget <= 0) return host_.wake_at(env_.clock.now());
    }
    checkpoint_both();
    state_ = State::streaming;
    condition_.clear();
  }

  // Its tools.

  bool is_passing_through() const { return is_attached_ && state_ == State::streaming; }

  /// Returns whether `step` went well, and otherwise disconnects.
  bool use_primary(const std::function<void()>& step) {
    primary_unsynced_ = true;
    try {
      step();
      return true;
    } catch (const std::exception& error) {
      if (is_passing_through()) {
        ++retry_epoch_;
        throw;
      }
      if (state_ != State::disconnected) disconnect(error);
    }
    checkpoint_both();
    return false;
  }

  MessageBatch make_primary_batch(const MessageBatch& batch) const {
    MessageBatch own = batch.branch(label_);
    own.retry_epoch = retry_epoch_;
    return own;
  }

  bool send(const MessageBatch& batch) {
    if (!use_primary([&] { primary_->write(make_primary_batch(batch)); })) return false;
    retry_.after_success();
    condition_.clear();
    return true;
  }

  void checkpoint_both() {
    save();
    host_.commit();
    if (spool_) spool_->release(synced_cursor_);
  }

  void begin_flush(const PendingCheckpoint& checkpoint) override {
    // What the spool holds may be offered to the primary again.
    const bool ends_retries = checkpoint.ends_retries && (!spool_ || spool_->empty());
    if (checkpoint.ends_retries) ends_retries_of_primary_ = ends_retries;
    flushing_ = {cursor_, std::exchange(primary_unsynced_, false) || checkpoint.is_final};
    if (flushing_.includes_primary)
      primary_->prepare_checkpoint({checkpoint.syncs, ends_retries, checkpoint.is_final});
    if (spool_) spool_->begin_sync(checkpoint.syncs);
    if (secondary_) secondary_->prepare_checkpoint(checkpoint);
  }

  void finish_flush() override {
    try {
      if (flushing_.includes_primary) primary_->complete_checkpoint();
    } catch (const std::exception& error) {
      cursor_ = synced_cursor_;
      if (state_ != State::disconnected && !is_passing_through()) disconnect(error);
      throw;
    }
    synced_cursor_ = flushing_.cursor;
    if (spool_) spool_->finish_sync();
    if (secondary_) secondary_->complete_checkpoint();
  }

  /// How many bytes to replay now. If none, it has asked to be woken.
  std::int64_t replay_budget() {
    const TimePoint now = env_.clock.now();
    if (options_->flush_streaming && host_.queue_fill() > options_->bypass_max_ratio) {
      host_.wake_at(now + 10ms);
      return 0;
    }
    if (options_->replay_allowance == 0) return live_bytes_ + replay_turn;
    if (now >= period_end_) {
      period_end_ = now + options_->replay_period;
      allowance_ = static_cast<std::int64_t>(options_->replay_allowance);
    }
    const std::int64_t budget = live_bytes_ + std::min(allowance_, replay_turn);
    if (budget <= 0) host_.wake_at(period_end_);
    return budget;
  }

  void reserve_replay_memory(std::int64_t bytes) {
    const std::int64_t live = std::min(bytes, live_bytes_);
    live_bytes_ -= live;
    allowance_ -= bytes - live;
  }

  std::uint64_t backlog() const { return spool_->bytes_after(cursor_); }

  void report_warning() {
    if (error_text_.empty()) return condition_.clear();
    condition_.raise(error_text_,
                     spool_ ? fmt::format("backlog {}", human_bytes(backlog())) : "using the secondary");
  }

  std::shared_ptr<const BufferOptions> options_;
  std::optional<Output> output_;
  bool is_attached_;
  std::uint64_t label_;  // of the primary's streams; another spool makes other streams
  std::unique_ptr<Store> primary_;
  std::unique_ptr<Store> secondary_;
  std::optional<Spool> spool_;
  Claims::Claim claim_;

  State state_ = State::streaming;
  bool has_started_ = false;
  bool primary_unsynced_ = false;
  bool ends_retries_of_primary_ = false;
  struct {
    Spool::Cursor cursor;
    bool includes_primary = false;
  } flushing_;  // as of begin_flush()
  std::uint64_t retry_epoch_ = 0;
  Spool::Cursor cursor_;         // the primary has taken what is before it
  Spool::Cursor synced_cursor_;  // and synced what is before this

  RetryPolicy retry_;
  TimePoint retry_at_{};
  std::int64_t live_bytes_ = 0;  // spooled during replay and not yet made up for
  std::int64_t allowance_ = 0;
  TimePoint period_end_{};

  std::string category_;
  std::string error_text_;
  HealthCondition condition_;
};

}  // namespace

StoreType buffer_store_type() {
  return {"buffer",
          "Writes to its `<primary>`. While that fails, it spools to its `<secondary>` of `type=file`, and "
          "replays the "
          "spool in order once the primary is back. With no secondary it spools under `state_dir`.",
          [](StoreConfig& config) -> StoreFactory {
            return [options = std::make_shared<const BufferOptions>(read_buffer_options(config))](
                       const StoreContext& context) {
              return std::make_unique<BufferStore>(context, options, options->spool_output(context), false);
            };
          }};
}

std::unique_ptr<Store> attach_spool(const StoreFactory& tree, const Output& spool,
                                    const StoreContext& context) {
  return std::make_unique<BufferStore>(context, std::make_shared<const BufferOptions>(BufferOptions{tree}),
                                       spool, true);
}

}  // namespace scribed
