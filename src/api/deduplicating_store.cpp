#include "api/deduplicating_store.h"

#include "util/bytes.h"

namespace scribed {

DeduplicatingStore::DeduplicatingStore(const StoreContext& context, std::string_view key)
    : env_(context.env), host_(context.host), key_(context.key_prefix + std::string(key)) {
  const std::optional<std::string> saved = host_.get_value(key_);
  if (!saved) return;
  ByteReader in(*saved);
  saved_checkpoint_ = in.string();
  while (!in.empty()) {
    const auto stream = in.word<StreamId>();
    saved_marks_[stream] = in.varint();
  }
  marks_ = saved_marks_;
}

void DeduplicatingStore::write(const MessageBatch& batch) {
  guard_.run(batch, [&] {
    check_usable();
    const MessageBatch rest = get_appendable(batch);
    if (rest.messages.empty()) return;
    has_appended_ = true;
    append(rest);
    mark_written(rest);
  });
}

MessageBatch DeduplicatingStore::get_appendable(const MessageBatch& batch) const {
  if (failed_save_ || guard_.refuses(batch)) return batch.with({});
  const auto mark = marks_.find(batch.stream);
  return mark == marks_.end() ? batch : batch.from(mark->second);
}

void DeduplicatingStore::mark_written(const MessageBatch& prefix) {
  if (!prefix.messages.empty()) marks_[prefix.stream] = prefix.messages.back().number + 1;
}

void DeduplicatingStore::prepare_checkpoint(const PendingCheckpoint& checkpoint) {
  try {
    begin_save(checkpoint);
    if (!checkpoint.ends_retries) return;
    obsolete_marks_ = marks_;
    has_appended_ = false;
  } catch (const std::exception&) {
    // ignored: it is in `failed_save_`.
  }
}

void DeduplicatingStore::complete_checkpoint() {
  try {
    finish_save();
  } catch (const std::exception&) {
    failed_save_ = nullptr;
    throw;
  }
}

// A mark that has moved since the checkpoint was prepared covers messages that may still be offered again.
void DeduplicatingStore::on_checkpoint_committed() {
  for (const auto& [stream, next] : std::exchange(obsolete_marks_, {})) {
    const auto mark = marks_.find(stream);
    if (mark == marks_.end() || mark->second != next) continue;
    marks_.erase(mark);
    saved_marks_.erase(stream);
  }
  if (!has_appended_) on_retries_ended();
}

void DeduplicatingStore::save() {
  SyncGroup syncs;
  begin_save({syncs});
  syncs.run(env_.scheduler);
  finish_save();
}

void DeduplicatingStore::begin_save(const PendingCheckpoint& pending) {
  finish_save();
  run_flush_step([&] { begin_flush(pending); });
  flushing_ = {marks_, checkpoint()};
}

void DeduplicatingStore::finish_save() {
  check_usable();
  if (!flushing_) return;
  Snapshot snapshot = *std::exchange(flushing_, std::nullopt);
  run_flush_step([this] { finish_flush(); });
  if (snapshot.marks == saved_marks_ && snapshot.checkpoint == saved_checkpoint_) return;
  saved_marks_ = std::move(snapshot.marks);
  saved_checkpoint_ = std::move(snapshot.checkpoint);
  ByteWriter out;
  out.string(saved_checkpoint_);
  for (const auto& [stream, next] : saved_marks_) out.word(stream).varint(next);
  host_.put_value(key_, out.take());
}

void DeduplicatingStore::run_flush_step(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception&) {
    failed_save_ = std::current_exception();
    marks_ = saved_marks_;
    roll_back();
    throw;
  }
}

void DeduplicatingStore::check_usable() const {
  if (failed_save_) std::rethrow_exception(failed_save_);
}

}  // namespace scribed
