#pragma once

// A *claim* is a list of its own in Redis, named by a random token, that holds items taken off the user's
// list, in the order of taking. A hash beside them has a field for each reader with claims: "DEADLINE
// TOKEN...".

#include "inputs/redis/input_options.h"
#include "protocols/redis/request.h"

namespace scribed::redis {

/// What a reader asks of Redis in one atomic step, in this order. The step also renews its deadline.
struct ClaimStep {
  std::string reader;
  /// Claims to delete.
  std::vector<std::string> stored{};
  /// Claims whose items go back to the list, newest first.
  std::vector<std::string> returned{};
  /// Readers whose claims are taken over now.
  std::vector<std::string> earlier_readers{};
  /// Unless 0: take over all overdue claims, and claim up to this many items under `token`.
  std::size_t count = 0;
  std::string token{};
  /// A claim whose items are wanted, if any.
  std::string read{};
};

class ListClaims {
 public:
  explicit ListClaims(const InputOptions& options);

  /// The first reply lists the reader's tokens, oldest first. The second holds the items of `step.read`.
  Request request(const ClaimStep& step) const;

  /// Returns once the list has an item, or with nil after `time`. It takes none.
  Request wait_request(std::chrono::milliseconds time) const;

 private:
  std::string key_of(std::string_view token) const;
  std::string_view side() const { return options_.pops_right ? "RIGHT" : "LEFT"; }

  const InputOptions& options_;
  std::string prefix_;
};

}  // namespace scribed::redis
