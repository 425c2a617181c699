#include "admin/http_server.h"

#include "util/text.h"

namespace scribed {
namespace {

using namespace std::chrono_literals;

// Every connection is in the reserve, so that idle ones cannot shut out a health check.
constexpr ReservePolicy status_reserve{
    .max_count = 16, .first_request_timeout = 30s, .next_request_timeout = 30s};
constexpr std::size_t max_request_size = 32 * 1024;  // browsers send every cookie of localhost
// The reserve is the real bound: 16 replies.
constexpr std::size_t status_memory_size = std::size_t{16} << 30U;

// The page is one file, and talks only to us.
constexpr const char* content_policy =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; frame-ancestors 'none'";

/// Any web site can point a name of its own at 127.0.0.1, and so read us through the operator's browser.
bool is_local_name(std::string_view host_header) {
  if (host_header.empty()) return true;
  const std::string host = lower_case(parse_address(host_header, 80).host);
  return host == "localhost" || parse_ip(host).has_value();
}

class StatusCodec final : public HttpCodec {
 public:
  StatusCodec(HttpServer::Handler handler, bool is_private)
      : HttpCodec({max_request_size, max_request_size, false}),
        handler_(std::move(handler)),
        is_private_(is_private) {}

 private:
  bool handle_request(const HttpRequest& request, Channel& channel) override {
    HttpReply reply = make_reply(request);
    reply.headers = {{"Allow", "GET, HEAD"},
                     {"Cache-Control", "no-store"},
                     {"Content-Security-Policy", content_policy},
                     {"X-Content-Type-Options", "nosniff"}};
    channel.reply(encode_reply(reply));
    return true;
  }

  HttpReply make_reply(const HttpRequest& request) const {
    if (request.method != "GET" && request.method != "HEAD") return {405, "this server is read-only\n"};
    bool is_checked = false;
    try {
      if (is_private_ && !is_local_name(request.get_header("host")))
        return {403, "on a loopback http_address, the Host header must be localhost or an IP address\n"};
      is_checked = true;
      return handler_(request.get_path());
    } catch (const std::exception& error) {
      return {is_checked ? 500U : 400U, printable(error.what()) + "\n"};
    }
  }

  HttpServer::Handler handler_;
  bool is_private_;
};

}  // namespace

HttpServer::HttpServer(Environment& env, const std::string& address, std::uint16_t port, Handler handler)
    : loop_(env.scheduler), host_(loop_, env), listener_(host_, "http_port", {}, status_reserve) {
  listener_.bind({{address, port}, false, ""});
  host_.start({.memory_size = status_memory_size}, nullptr);
  loop_.start("http");
  const bool is_private = parse_ip(address).transform(is_loopback).value_or(false);
  listener_.start([handler = std::move(handler), is_private](const Peer&) {
    return std::make_unique<StatusCodec>(handler, is_private);
  });
}

HttpServer::~HttpServer() {
  listener_.close(Duration::zero());
  loop_.stop();
}

}  // namespace scribed
