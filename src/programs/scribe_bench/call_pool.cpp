#include "programs/scribe_bench/call_pool.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "programs/scribe_bench/call_codec.h"
#include "programs/scribe_bench/message_generator.h"

namespace scribed {
namespace {

constexpr std::size_t usual_pool_bytes = 8'000'000;
constexpr std::size_t max_pool_bytes = 256'000'000;
constexpr std::size_t entry_overhead = 32;      // About what a category and Thrift's headers take.
constexpr std::size_t draws_per_category = 16;  // Enough that hardly any is left out.

std::size_t calls_in_pool(const LoadPlan& plan) {
  const std::size_t entry_size = plan.message_size + entry_overhead;
  if (plan.batch > max_pool_bytes / entry_size) {
    throw std::invalid_argument("--batch times --size makes a call of more than 256 MB");
  }
  const std::size_t messages = std::clamp(plan.categories * draws_per_category, usual_pool_bytes / entry_size,
                                          max_pool_bytes / entry_size);
  return (messages + plan.batch - 1) / plan.batch;
}

}  // namespace

CallPool::CallPool(const LoadPlan& plan)
    : batch_(plan.batch),
      message_limit_(plan.messages.value_or(std::numeric_limits<std::uint64_t>::max())),
      calls_(calls_in_pool(plan)) {
  MessageGenerator generator(plan);
  const auto encode_call_of = [&](std::size_t count) {
    std::vector<GeneratedMessage> messages(count);
    std::ranges::generate(messages, [&] { return generator.next(); });
    return plan.plain ? encode_lines(messages) : encode_log_call(messages);
  };
  std::ranges::generate(calls_, [&] { return encode_call_of(batch_); });
  short_last_call_ = encode_call_of(plan.messages.value_or(0) % batch_);
}

std::optional<EncodedCall> CallPool::next() {
  const std::size_t count = std::min<std::uint64_t>(batch_, message_limit_ - messages_taken_);
  if (count == 0) {
    return std::nullopt;
  }
  const std::uint64_t before = messages_taken_;
  messages_taken_ += count;
  const std::string& bytes = count < batch_ ? short_last_call_ : calls_[before / batch_ % calls_.size()];
  return EncodedCall{.bytes = bytes, .messages = count, .messages_before = before};
}

}  // namespace scribed
