// An item is always in the list, in a claim, or in the journal: it is claimed, read, submitted with the
// claim's token, and released once that is on disk. Every step returns all our claims in order, so one that
// was made by a step whose reply was lost, or was taken over, is read like any other. No token is ever used
// twice.

#include "inputs/redis/categorizer.h"
#include "inputs/redis/handover.h"
#include "inputs/redis/list_claims.h"

namespace scribed::redis {
namespace {

// One is submitted while Redis works on the other.
constexpr std::size_t max_in_memory = 2;

class ListReader final : public Reader {
 public:
  explicit ListReader(ReaderContext& context)
      : context_(context),
        handover_(context, "list"),
        claims_(context.options),
        sizer_(context.options),
        categorizer_(context) {}

  void run() override {
    if (!handover_.sign_on()) return;
    // Claims must not pile up while connections keep breaking, so first see what there is.
    exchange(next_step());
    while (!context_.is_stopping()) {
      ClaimStep step = next_step();
      plan_reading(step);
      const bool is_list_empty = !exchange(step) && step.count > 0;
      if (!waiting_.empty()) {
        context_.note_working();
      } else if (is_list_empty && handover_.empty()) {
        wait_for_items();
      } else if (is_list_empty || handover_.is_full()) {
        handover_.wait_for_oldest();
      }
    }
    wind_up();
  }

 private:
  /// Ours, and not submitted yet.
  struct Claim {
    std::string token;
    std::optional<Replies> items{};  // in the last reply
  };

  ClaimStep next_step() {
    return {.reader = handover_.name(),
            .stored = handover_.stored(),
            .earlier_readers = handover_.earlier_names(),
            .token = draw_token(context_.env.random)};
  }

  void plan_reading(ClaimStep& step) const {
    const auto unread = std::ranges::find_if(waiting_, [](const Claim& claim) { return !claim.items; });
    if (static_cast<std::size_t>(unread - waiting_.begin()) >= max_in_memory) return;
    if (unread != waiting_.end()) {
      step.read = unread->token;
    } else if (!handover_.is_full()) {
      step.count = sizer_.count();
      step.read = step.token;
    }
  }

  /// Returns whether it has read a claim.
  bool exchange(const ClaimStep& step) {
    const Request request = claims_.request(step);
    Client::IngestRequest call(context_.client, request);
    submit_waiting();
    Replies replies = call.finish(step.read.empty() ? 0 : last_bytes_ + last_bytes_ / 8);
    handover_.released(step.stored.size());
    handover_.forget_earlier_names();

    for (const Value token : replies[0]) {
      if (!handover_.holds(token.text()) && !find(token.text()))
        waiting_.push_back({std::string(token.text())});
    }
    Claim* const read = find(step.read);
    if (!read) return false;
    sizer_.note(replies.back().size(), replies.bytes());
    last_bytes_ = std::min(replies.bytes(), context_.options.batch_bytes);
    read->items = std::move(replies);
    return true;
  }

  Claim* find(std::string_view token) {
    const auto found = std::ranges::find(waiting_, token, &Claim::token);
    return found == waiting_.end() ? nullptr : &*found;
  }

  void submit_waiting() {
    for (; !waiting_.empty() && waiting_.front().items; waiting_.pop_front()) {
      if (!is_front_categorized_) {
        categorizer_.clear();
        for (const Value item : waiting_.front().items->back()) categorizer_.add(item.text());
        is_front_categorized_ = true;
      }
      if (!handover_.submit(categorizer_.entries(), waiting_.front().token)) return;
      is_front_categorized_ = false;
    }
  }

  void wait_for_items() {
    const Request request = claims_.wait_request(context_.blocking_time());
    if (context_.abortably([&] { return context_.client.run(request); })[0].is_nil())
      handover_.erase_cursors();
    context_.note_working();
  }

  /// Leaves nothing of ours in Redis.
  void wind_up() {
    submit_waiting();
    handover_.wait_for_all();
    ClaimStep step = next_step();
    for (; !waiting_.empty(); waiting_.pop_back()) step.returned.push_back(waiting_.back().token);
    exchange(step);
    handover_.erase_cursors();
  }

  ReaderContext& context_;
  Handover handover_;
  ListClaims claims_;
  BatchSizer sizer_;
  Categorizer categorizer_;
  std::deque<Claim> waiting_;
  bool is_front_categorized_ = false;
  std::size_t last_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Reader> make_list_reader(ReaderContext& context) {
  return std::make_unique<ListReader>(context);
}

}  // namespace scribed::redis
