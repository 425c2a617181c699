#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "admin/access_policy.h"
#include "api/environment.h"
#include "api/throttled_log.h"
#include "engine/control.h"

namespace scribed {

/// Answers the methods of FacebookService and ScribedAdmin through Thrift's generated code. Safe to call from
/// any worker.
class Fb303 {
 public:
  Fb303(Environment& env, Control& control, const AccessPolicy& access_policy);

  /// `frame` has passed check_message(). Returns the reply's frame, or nothing for a one-way method.
  /// Throws if it refuses a one-way method, so that the connection is closed.
  std::string answer(std::string_view frame, bool is_strict, const Peer& peer);

 private:
  class Handler;

  Environment& env_;
  Control& control_;
  const AccessPolicy& access_policy_;
  ThrottledLog denial_log_{env_};
  std::mutex mutex_;
  std::map<std::string, std::string> options_;
  std::deque<std::int64_t> logged_tap_ids_;  // the most recent ones
};

}  // namespace scribed
