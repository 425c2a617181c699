#pragma once

#include <atomic>

#include "admin/http_server.h"
#include "admin/metrics.h"

namespace scribed {

/// What is at each path of `http_port`.
class HttpPages {
 public:
  HttpPages(Environment& env, Control& control) : env_(env), control_(control) {}

  /// For one thread at a time, and not the loop.
  HttpReply get(std::string_view path);

  /// Safe to call from any thread.
  void limit_metrics_to(std::size_t categories) { max_labels_ = categories; }

 private:
  HttpReply health();
  HttpReply readiness();

  Environment& env_;
  Control& control_;
  Metrics metrics_;
  std::atomic<std::size_t> max_labels_ = 0;
};

}  // namespace scribed
