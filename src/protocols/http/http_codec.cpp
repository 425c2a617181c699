#include "protocols/http/http_codec.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "protocols/detection/protocol_detection.h"
#include "util/text.h"

namespace scribed {

namespace http = boost::beast::http;

struct HttpCodec::Exchange {
  http::request_parser<http::string_body> parser;  // its body is used only for chunks
  HttpRequest request;
  std::size_t parsed_size = 0;
  bool keeps_alive = false;

  boost::beast::error_code parse(std::string_view bytes) {
    boost::beast::error_code error;
    parsed_size +=
        parser.put(boost::asio::buffer(bytes.data() + parsed_size, bytes.size() - parsed_size), error);
    return error;
  }
};

std::string_view HttpRequest::get_header(std::string_view name) const {
  const auto found =
      std::ranges::find(headers, name, [](const auto& header) -> std::string_view { return header.first; });
  return found == headers.end() ? std::string_view() : found->second;
}

HttpCodec::HttpCodec(const Options& options) : options_(options) {}
HttpCodec::~HttpCodec() = default;

DecodeResult HttpCodec::decode(std::string_view bytes, Channel& channel) {
  if (!exchange_) {
    check_protocol(bytes, Protocol::http);
    if (bytes.front() == '\r' || bytes.front() == '\n')
      return {1};  // RFC 9112 allows empty lines before a request
    exchange_ = std::make_unique<Exchange>();
    exchange_->parser.header_limit(static_cast<std::uint32_t>(options_.max_header_size));
    exchange_->parser.body_limit(options_.max_body_size);
  }
  auto& parser = exchange_->parser;
  std::optional<HttpReply> refusal = parser.is_header_done() ? std::nullopt : parse_header(bytes, channel);
  if (!refusal && parser.is_header_done() && parser.chunked()) refusal = parse_chunks(bytes, channel);
  if (refusal) {
    exchange_->keeps_alive = false;
    channel.reply(encode_reply(*refusal));
    channel.close_after_replies();
    return {bytes.size()};
  }
  if (!parser.is_header_done() || (parser.chunked() && !parser.is_done())) return {};

  HttpRequest& request = exchange_->request;
  const std::size_t size = exchange_->parsed_size + parser.content_length().value_or(0);
  if (bytes.size() < size) return {.frame_size = size};
  request.body = parser.chunked() ? channel.get_entry_buffer().arena.copy(parser.get().body())
                                  : bytes.substr(exchange_->parsed_size, size - exchange_->parsed_size);
  if (!handle_request(request, channel)) return {};
  if (!exchange_->keeps_alive) channel.close_after_replies();
  exchange_.reset();
  return {size};
}

std::optional<HttpReply> HttpCodec::parse_header(std::string_view bytes, Channel& channel) {
  const auto error = exchange_->parse(bytes);
  const auto& header = exchange_->parser.get();
  HttpRequest& request = exchange_->request;
  if (error == http::error::need_more) return std::nullopt;
  if (error == http::error::header_limit)
    return make_error_reply(431, fmt::format("the header exceeds {} bytes", options_.max_header_size),
                            request, channel);
  if (error && error != http::error::body_limit)
    return make_error_reply(400, "bad request: " + error.message(), request, channel);

  request.method = header.method_string();
  request.target = header.target();
  for (const auto& field : header)
    request.headers.emplace_back(lower_case(field.name_string()), field.value());
  if (auto refusal = check_header(request, channel)) return refusal;
  if (error) return make_size_error_reply(channel);
  if (const std::string_view coding = request.get_header("transfer-encoding");
      !coding.empty() && lower_case(coding) != "chunked")
    return make_error_reply(501, "the only Transfer-Encoding is chunked", request, channel);
  exchange_->keeps_alive = options_.allows_keep_alive && header.keep_alive();
  if (header.version() >= 11 && lower_case(request.get_header("expect")) == "100-continue")
    channel.reply("HTTP/1.1 100 Continue\r\n\r\n");
  return std::nullopt;
}

std::optional<HttpReply> HttpCodec::parse_chunks(std::string_view bytes, Channel& channel) {
  boost::beast::error_code error;
  while (!error && !exchange_->parser.is_done() && exchange_->parsed_size < bytes.size())
    error = exchange_->parse(bytes);
  // The second limit is for chunk headers and trailers.
  if (error == http::error::body_limit ||
      (!exchange_->parser.is_done() && bytes.size() > 2 * options_.max_body_size + options_.max_header_size))
    return make_size_error_reply(channel);
  if (!error || error == http::error::need_more) return std::nullopt;
  return make_error_reply(400, "bad request: " + error.message(), exchange_->request, channel);
}

HttpReply HttpCodec::make_size_error_reply(Channel& channel) {
  return make_error_reply(413, fmt::format("the body exceeds {} bytes", options_.max_body_size),
                          exchange_->request, channel);
}

HttpReply HttpCodec::make_error_reply(unsigned code, std::string_view cause, const HttpRequest&, Channel&) {
  return {code, std::string(cause) + '\n'};
}

std::string HttpCodec::encode_reply(const HttpReply& reply) const {
  const std::string_view reason = http::obsolete_reason(http::int_to_status(reply.code));
  std::string bytes = fmt::format("HTTP/1.1 {} {}\r\nConnection: {}\r\n", reply.code, reason,
                                  exchange_->keeps_alive ? "keep-alive" : "close");
  if (reply.code != 204)
    bytes += fmt::format("Content-Type: {}\r\nContent-Length: {}\r\n", reply.type, reply.body.size());
  for (const auto& [name, value] : reply.headers) bytes += fmt::format("{}: {}\r\n", name, value);
  bytes += "\r\n";
  if (exchange_->request.method != "HEAD") bytes += reply.body;
  return bytes;
}

}  // namespace scribed
