#include "stores/fan_out/fan_out_store.h"

#include <numeric>

#include "runtime/parallel_for.h"
#include "util/error.h"

namespace scribed {

void Failures::rethrow() const {
  for (const std::exception_ptr& failure : failures_) {
    try {
      std::rethrow_exception(failure);
    } catch (const QuietError&) {
      continue;
    }
  }
  if (!failures_.empty()) std::rethrow_exception(failures_.front());
}

Failures FanOutStore::attempt(std::size_t count, const std::function<void(std::size_t)>& step) const {
  std::vector<std::exception_ptr> failures(count);
  parallel_for(scheduler_, count, [&](std::size_t index) {
    try {
      step(index);
    } catch (const std::exception&) {
      failures[index] = std::current_exception();
    }
  });
  return Failures(std::move(failures));
}

void FanOutStore::for_all(void (Store::*method)()) {
  attempt(children_.size(), [&](std::size_t index) { (*children_[index].*method)(); }).rethrow();
}

void FanOutStore::prepare_checkpoint(const PendingCheckpoint& checkpoint) {
  attempt(children_.size(), [&](std::size_t index) {
    children_[index]->prepare_checkpoint(checkpoint);
  }).rethrow();
}

void FanOutStore::on_checkpoint_committed() {
  for (const auto& child : children_) child->on_checkpoint_committed();
}

void FanOutStore::scatter(const MessageBatch& batch, std::span<const std::uint32_t> indexes,
                          const std::function<std::uint64_t(std::size_t)>& label_of) {
  // A counting sort of the index. The bytes stay where they are.
  std::vector<std::uint32_t> ends(children_.size() + 1);
  for (const std::uint32_t index : indexes) ++ends[index + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<Message> sorted(batch.messages.size());
  for (std::size_t i = 0; i < sorted.size(); ++i) sorted[ends[indexes[i]]++] = batch.messages[i];

  std::vector<std::pair<Store*, MessageBatch>> parts;
  std::uint32_t start = 0;
  for (std::size_t index = 0; index < children_.size(); start = ends[index++]) {
    if (ends[index] == start) continue;
    parts.emplace_back(
        children_[index].get(),
        batch.with(std::span(sorted).subspan(start, ends[index] - start)).branch(label_of(index)));
  }
  attempt(parts.size(), [&](std::size_t part) { parts[part].first->write(parts[part].second); }).rethrow();
}

StoreStatus FanOutStore::describe_as(std::string type, std::string target) const {
  StoreStatus view{.type = std::move(type), .target = std::move(target), .fans_out = true};
  for (const auto& child : children_) view.children.push_back(child->get_status());
  return view;
}

}  // namespace scribed
