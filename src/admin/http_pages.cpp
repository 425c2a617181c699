#include "admin/http_pages.h"

#include "admin/json_reports.h"
#include "admin/status_page.h"

namespace scribed {

HttpReply HttpPages::get(std::string_view path) {
  if (path == "/") return {200, std::string(status_page()), "text/html; charset=utf-8"};
  if (path == "/healthz") return health();
  if (path != "/ready" && path != "/status" && path != "/metrics")
    return {404, "the paths are /, /status, /metrics, /healthz and /ready\n"};
  if (control_.phase() == Control::Phase::starting) return {503, "the server is starting\n"};
  if (path == "/ready") return readiness();
  const ServerStatus status = gather_status(env_, control_);
  if (path == "/status") return {200, status_json(status) + "\n", "application/json"};
  return {200, metrics_.render(status, max_labels_), "text/plain; version=0.0.4; charset=utf-8"};
}

// A WARNING is still 200: whoever probes this restarts us, and no restart mends a disk or an upstream.
HttpReply HttpPages::health() {
  const Control::Phase phase = control_.phase();
  if (phase != Control::Phase::starting) env_.scheduler.call([] {});  // a loop that hangs gives no answer
  return {200, fmt::format("{}\n", status_name(phase, !env_.health.get_warnings().empty()))};
}

HttpReply HttpPages::readiness() {
  const std::string refusal = control_.summary().refusal;
  return refusal.empty() ? HttpReply{200, "ready\n"} : HttpReply{503, refusal + "\n"};
}

}  // namespace scribed
