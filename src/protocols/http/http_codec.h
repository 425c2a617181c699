#pragma once

#include <string>
#include <vector>

#include "api/codec.h"

namespace scribed {

struct HttpRequest {
  std::string method;
  std::string target;
  std::vector<std::pair<std::string, std::string>> headers;  // names in lower case
  /// Without its transfer coding. It stays valid until a submission is decided.
  std::string_view body;

  /// The first with that name, which is in lower case; empty if there is none.
  std::string_view get_header(std::string_view name) const;
  std::string_view get_path() const { return std::string_view(target).substr(0, target.find('?')); }
};

struct HttpReply {
  unsigned code = 200;
  std::string body;
  std::string_view type = "text/plain; charset=utf-8";
  std::vector<std::pair<std::string, std::string>> headers{};
};

/// The server side of HTTP/1.1, with keep-alive, pipelining, chunked bodies and `Expect: 100-continue`. A
/// request that is malformed or too large gets a reply that names the cause, and ends the connection.
class HttpCodec : public Codec {
 public:
  struct Options {
    std::size_t max_header_size = 32 * 1024;
    std::size_t max_body_size = 0;
    bool allows_keep_alive = true;
  };

  explicit HttpCodec(const Options& options);
  ~HttpCodec() override;

  DecodeResult decode(std::string_view bytes, Channel& channel) final;

 protected:
  /// Sees a request before its body. A reply refuses it, and ends the connection.
  virtual std::optional<HttpReply> check_header(const HttpRequest& /*request*/, Channel& /*channel*/) {
    return {};
  }

  /// Calls Channel::reply() or Channel::submit() with what encode_reply() returns. It returns false instead
  /// if Channel::try_reserve_memory() has, and then gets the same request again.
  virtual bool handle_request(const HttpRequest& request, Channel& channel) = 0;

  /// Makes the reply for a request that is not valid HTTP or exceeds a limit. `request` may be empty.
  virtual HttpReply make_error_reply(unsigned code, std::string_view cause, const HttpRequest& request,
                                     Channel& channel);

  /// For the current request.
  std::string encode_reply(const HttpReply& reply) const;

 private:
  struct Exchange;

  /// These return the refusal, if there is one.
  std::optional<HttpReply> parse_header(std::string_view bytes, Channel& channel);
  std::optional<HttpReply> parse_chunks(std::string_view bytes, Channel& channel);
  HttpReply make_size_error_reply(Channel& channel);

  Options options_;
  std::unique_ptr<Exchange> exchange_;  // null between requests
};

}  // namespace scribed
