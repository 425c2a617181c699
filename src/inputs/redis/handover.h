#pragma once

#include <deque>

#include "inputs/redis/reader.h"

namespace scribed::redis {

/// The batches that the journal has and Redis has not let go yet, oldest first.
///
/// Each has a *ticket*, which is whatever releases it in Redis. The ticket is a cursor, stored with the
/// batch, so after a crash a batch is either released without being read again, or read again because it is
/// not there.
///
/// Each run also has a name under which it claims, so that a cloned machine never shares one for long. Names
/// are stored too, and the next run takes over at once what they have left.
class Handover {
 public:
  /// Finds what earlier runs on the same `source` have left.
  Handover(ReaderContext& context, std::string_view source);
  Handover(const Handover&) = delete;
  Handover& operator=(const Handover&) = delete;

  /// Stores our name, which must precede any claim. Returns false if the input is stopped first.
  bool sign_on();
  const std::string& name() const { return name_; }
  const std::vector<std::string>& earlier_names() const { return earlier_names_; }
  /// Call when they hold nothing in Redis any more.
  void forget_earlier_names();

  /// Returns false if there is no room for a short while.
  bool submit(std::span<const Entry> entries, std::string ticket);

  bool empty() const { return batches_.empty(); }
  /// Whether reading should wait for the disk.
  bool is_full() const;
  bool holds(std::string_view ticket) const;

  /// The tickets of the oldest batches, as far as they are on disk.
  std::vector<std::string> stored() const;
  /// Wait a short while for the oldest batch, or for all, to be on disk.
  void wait_for_oldest() const;
  void wait_for_all() const;

  /// Says that Redis has let go of the oldest `count`. Their cursors go with the next submit() or
  /// erase_cursors().
  void released(std::size_t count);
  void erase_cursors();

 private:
  struct Submitted {
    std::string cursor;
    std::string ticket;
    std::optional<Receipt> receipt{};
  };

  ReaderContext& context_;
  Claims::Claim prefix_;
  std::string name_;
  std::optional<Receipt> name_receipt_;
  std::vector<std::string> earlier_names_;
  std::deque<Submitted> batches_;
  std::vector<StateChange> erasures_;
};

/// 16 random hex digits.
std::string draw_token(Random& random);

}  // namespace scribed::redis
