#pragma once

#include <exception>
#include <map>

#include "api/store.h"

namespace scribed {

/// Keeps a store that has failed from taking more of the same pass.
class RetryEpochGuard {
 public:
  template <class Take>
  void run(const MessageBatch& batch, const Take& take) {
    if (refuses(batch)) std::rethrow_exception(failure_);
    try {
      take();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      retry_epoch_ = batch.retry_epoch;
      throw;
    }
  }

  bool refuses(const MessageBatch& batch) const { return failure_ && batch.retry_epoch == retry_epoch_; }

 private:
  std::exception_ptr failure_;
  std::uint64_t retry_epoch_ = 0;
};

/// The base of every store that keeps or sends messages. It has a *mark* for each stream, below which it
/// skips what it is offered, and saves the marks with the store's own checkpoint whenever it syncs.
class DeduplicatingStore : public Store {
 public:
  void write(const MessageBatch& batch) final;
  void prepare_checkpoint(const PendingCheckpoint& checkpoint) final;
  void complete_checkpoint() final;
  void on_checkpoint_committed() override;

 protected:
  /// `key` names the store among those of its queue. It must differ if the destination differs.
  DeduplicatingStore(const StoreContext& context, std::string_view key);

  /// Store::write() for a batch that is all new, and not empty.
  virtual void append(const MessageBatch& batch) = 0;

  /// What write() would now pass to append(), for begin_write(). Empty if it would skip or refuse all.
  MessageBatch get_appendable(const MessageBatch& batch) const;

  /// These two make durable what was appended before begin_flush(), and throw if that fails. More may be
  /// appended between them. A store whose append() is durable needs neither, and one that may block can do
  /// all its work in the first.
  virtual void begin_flush(const PendingCheckpoint& /*checkpoint*/) {}
  virtual void finish_flush() {}

  /// Read after begin_flush(), and saved with the marks after finish_flush().
  virtual std::string checkpoint() const { return {}; }

  /// Says that nothing offered so far will be offered again. Under load that may never be the case.
  virtual void on_retries_ended() {}

  /// Called when a flush has failed: return to saved_checkpoint().
  virtual void roll_back() {}

  /// Notes, from within append(), that a prefix of the batch is done, whatever becomes of the rest.
  void mark_written(const MessageBatch& prefix);

  /// Flushes and saves, at any time, after the checkpoint in flight. If that fails, the store refuses
  /// everything until complete_checkpoint() has reported it.
  void save();

  /// Of the last save, which may be from an earlier run. Empty if there was none.
  const std::string& saved_checkpoint() const { return saved_checkpoint_; }

  /// Throws if a failed save has not been reported yet.
  void check_usable() const;

  Environment& env_;
  StoreHost& host_;

 private:
  using Marks = std::map<StreamId, SequenceNumber>;

  struct Snapshot {
    Marks marks;
    std::string checkpoint;
  };

  void begin_save(const PendingCheckpoint& pending);
  void finish_save();
  /// Rolls back if `step` throws.
  void run_flush_step(const std::function<void()>& step);

  std::string key_;
  Marks marks_;
  Marks saved_marks_;
  Marks obsolete_marks_;       // as of the last checkpoint that ends retries
  bool has_appended_ = false;  // since that checkpoint
  std::optional<Snapshot> flushing_;
  std::string saved_checkpoint_;
  std::exception_ptr failed_save_;
  RetryEpochGuard guard_;
};

}  // namespace scribed
