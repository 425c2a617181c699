#include "inputs/redis/handover.h"

namespace scribed::redis {
namespace {

constexpr std::size_t max_batches = 16;

}  // namespace

std::string draw_token(Random& random) { return fmt::format("{:016x}", random.next()); }

Handover::Handover(ReaderContext& context, std::string_view source)
    : context_(context), name_(draw_token(context.env.random)) {
  // Several inputs of one server may read the same key.
  const std::uint64_t id = hash(source, hash(context.options.server.describe(context.options.key)));
  for (int twin = 0; !prefix_; ++twin)
    prefix_ = context.env.claims.claim(fmt::format("redis/{:016x}/{}/", id, twin));

  for (const auto& [name, unused] : context.inlet.cursors(*prefix_ + "name/")) earlier_names_.push_back(name);
  for (const auto& [token, ticket] : context.inlet.cursors(*prefix_ + "batch/")) {
    batches_.push_back({*prefix_ + "batch/" + token, ticket});
  }
}

bool Handover::sign_on() {
  if (!name_receipt_) {
    name_receipt_ = context_.inlet.submit({}, {{*prefix_ + "name/" + name_, "1"}}, short_wait);
    // After a reload, the batches of the run before may still be on their way to the disk, ahead of this.
    for (Submitted& batch : batches_) batch.receipt = name_receipt_;
  }
  while (!name_receipt_->wait_for(short_wait)) {
    if (context_.is_stopping()) return false;
  }
  return true;
}

void Handover::forget_earlier_names() {
  for (const std::string& name : earlier_names_)
    erasures_.push_back({*prefix_ + "name/" + name, std::nullopt});
  earlier_names_.clear();
}

bool Handover::submit(std::span<const Entry> entries, std::string ticket) {
  Submitted batch{*prefix_ + "batch/" + draw_token(context_.env.random), std::move(ticket)};
  std::vector<StateChange> cursors = erasures_;
  cursors.push_back({batch.cursor, batch.ticket});
  batch.receipt = context_.inlet.submit(entries, std::move(cursors), short_wait);
  if (!batch.receipt) return false;
  erasures_.clear();
  batches_.push_back(std::move(batch));
  return true;
}

bool Handover::is_full() const { return batches_.size() >= max_batches; }

bool Handover::holds(std::string_view ticket) const {
  return std::ranges::contains(batches_, ticket, &Submitted::ticket);
}

std::vector<std::string> Handover::stored() const {
  std::vector<std::string> tickets;
  for (const Submitted& batch : batches_) {
    if (!batch.receipt->wait_for(Duration::zero())) break;
    tickets.push_back(batch.ticket);
  }
  return tickets;
}

void Handover::wait_for_oldest() const {
  if (!empty()) batches_.front().receipt->wait_for(short_wait);
}

void Handover::wait_for_all() const {
  if (!empty()) batches_.back().receipt->wait_for(5 * short_wait);
}

void Handover::released(std::size_t count) {
  for (; count > 0; --count, batches_.pop_front()) {
    erasures_.push_back({std::move(batches_.front().cursor), std::nullopt});
  }
}

void Handover::erase_cursors() {
  if (!erasures_.empty()) context_.inlet.submit({}, std::exchange(erasures_, {}), short_wait);
}

}  // namespace scribed::redis
