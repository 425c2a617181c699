#include "inputs/http/ingest_codec.h"

#include <boost/url/pct_string_view.hpp>

#include "inputs/http/ingest_body.h"
#include "protocols/http/http_codec.h"
#include "protocols/json/json_parser.h"
#include "protocols/otlp/otlp_decoder.h"
#include "protocols/otlp/otlp_json.h"
#include "protocols/otlp/otlp_responses.h"
#include "util/text.h"

namespace scribed::http_input {
namespace {

constexpr std::string_view otlp_path = "/v1/logs";
constexpr std::string_view ingest_prefix = "/ingest/";

bool is_otlp_request(const HttpRequest& request) { return request.get_path() == otlp_path; }

std::string get_media_type(const HttpRequest& request) {
  const std::string_view value = request.get_header("content-type");
  return lower_case(trim(value.substr(0, value.find(';'))));
}

bool is_json_type(std::string_view type) {
  return type.ends_with("/json") || type.ends_with("+json") || type.ends_with("ndjson") ||
         type.ends_with("jsonl") || type.ends_with("jsonlines");
}

std::optional<otlp::Encoding> get_otlp_encoding(const HttpRequest& request) {
  const std::string type = get_media_type(request);
  if (type == "application/json") return otlp::Encoding::json;
  if (type == "application/x-protobuf" || type == "application/protobuf") return otlp::Encoding::protobuf;
  return std::nullopt;
}

CompressionFormat get_compression(const HttpRequest& request) {
  const std::string coding = lower_case(request.get_header("content-encoding"));
  if (coding.empty() || coding == "identity") return CompressionFormat::none;
  if (coding == "gzip" || coding == "x-gzip") return CompressionFormat::gzip;
  return coding == "zstd" ? CompressionFormat::zstd : CompressionFormat::unsupported;
}

/// Throws Error if the path has no valid category.
std::string decode_path_category(std::string_view path) {
  if (path.size() <= ingest_prefix.size()) throw Error("the path names no category; use /ingest/CATEGORY");
  const auto encoded = boost::urls::make_pct_string_view(path.substr(ingest_prefix.size()));
  if (!encoded) throw Error("the path has an invalid percent-encoding");
  std::string category = encoded->decode();
  check_category(category, "the category in the path");
  return category;
}

HttpReply make_failure(unsigned code, std::string_view cause, const HttpRequest& request) {
  const auto encoding = is_otlp_request(request) ? get_otlp_encoding(request) : std::nullopt;
  HttpReply reply =
      encoding ? HttpReply{code, otlp::encode_status(*encoding, cause), otlp::get_content_type(*encoding)}
               : HttpReply{code, std::string(cause) + '\n'};
  if (code == 401) reply.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (code == 405) reply.headers.emplace_back("Allow", "POST");
  if (code == 503) reply.headers.emplace_back("Retry-After", "1");
  return reply;
}

class IngestCodec final : public HttpCodec {
 public:
  explicit IngestCodec(std::shared_ptr<Settings> settings)
      : HttpCodec({.max_body_size = settings->max_request_size}), settings_(std::move(settings)) {}

 private:
  std::optional<HttpReply> check_header(const HttpRequest& request, Channel& channel) override {
    const auto refuse = [&](unsigned code, std::string_view cause) {
      return make_error_reply(code, cause, request, channel);
    };
    const std::string_view path = request.get_path();
    if (!settings_->tokens.allows(request.get_header("authorization")))
      return refuse(401, "the header 'Authorization: Bearer TOKEN' is missing or has an unknown token");
    // Otherwise any web page could make its visitors' browsers write to a listener on their network.
    if (!request.get_header("origin").empty())
      return refuse(403, "requests with an Origin header, as from web pages, are not accepted");
    if (path != otlp_path && path != "/ingest" && !path.starts_with(ingest_prefix))
      return refuse(404, "unknown path; use POST /ingest/CATEGORY or POST /v1/logs");
    if (request.method != "POST") return refuse(405, "the method must be POST");
    if (get_compression(request) == CompressionFormat::unsupported)
      return refuse(415, "Content-Encoding must be gzip, zstd or identity");
    if (path == otlp_path && !get_otlp_encoding(request))
      return refuse(415, "Content-Type must be application/x-protobuf or application/json");
    return std::nullopt;
  }

  bool handle_request(const HttpRequest& request, Channel& channel) override {
    try {
      RequestBudget budget(channel, settings_->max_request_size);
      EntryBuilder builder(settings_->entries, channel.get_entry_buffer(), channel.get_time());
      const CompressionFormat compression =
          request.body.empty() ? CompressionFormat::none : get_compression(request);
      const std::string_view body = compression == CompressionFormat::none
                                        ? request.body
                                        : budget.decompress(compression, request.body);
      const IngestTarget target{builder, budget, "", channel.get_peer().host};
      std::string reply = encode_reply(is_otlp_request(request) ? add_otlp_records(request, body, target)
                                                                : add_ingest_records(request, body, target));
      if (builder.get_entry_count() == 0) {
        channel.reply(std::move(reply));
      } else {
        channel.submit(
            {Backpressure::reject, std::move(reply),
             encode_reply(make_failure(
                 503, "a queue is full or the rate limit is reached; nothing was stored", request))});
      }
    } catch (const MemoryShortage&) {
      return false;
    } catch (const LimitError& error) {
      channel.reply(encode_reply(make_error_reply(413, error.what(), request, channel)));
    } catch (const Error& error) {
      channel.reply(encode_reply(make_error_reply(400, error.what(), request, channel)));
    }
    return true;
  }

  HttpReply make_error_reply(unsigned code, std::string_view cause, const HttpRequest& request,
                             Channel& channel) override {
    settings_->env.counters.overall().add(Counter::requests_refused);
    settings_->log.write_warning(fmt::format("http input: refused a request of {} with status {}: {}",
                                             channel.get_peer().name, code, cause));
    return make_failure(code, cause, request);
  }

  HttpReply add_ingest_records(const HttpRequest& request, std::string_view body, IngestTarget target) const {
    if (!settings_->entries.category)
      target.category = target.builder.get_arena().copy(decode_path_category(request.get_path()));
    is_json_type(get_media_type(request)) ? add_json_values(body, settings_->message_field, target)
                                          : add_text_lines(body, target);
    return {200, fmt::format("{{\"accepted\":{}}}\n", target.builder.get_entry_count()), "application/json"};
  }

  HttpReply add_otlp_records(const HttpRequest& request, std::string_view body,
                             const IngestTarget& target) const {
    const otlp::Encoding encoding = get_otlp_encoding(request).value_or(otlp::Encoding::protobuf);
    EntryBuilder& builder = target.builder;
    if (encoding == otlp::Encoding::json) {
      target.budget.reserve_scratch(json_parser_memory_factor * body.size());
      body = builder.get_arena().copy(otlp::convert_json_request(body));
    }
    std::size_t rejected_count = 0;
    std::string first_error;
    otlp::decode_request(body, builder.get_arena(), [&](const otlp::LogRecord& record) {
      try {
        const std::string_view category =
            record.service_name.empty() ? "unknown_service" : record.service_name;
        if (!settings_->entries.category) check_category(category, "service.name");
        builder.set_origin(category, record.host_name.empty() ? target.host : record.host_name,
                           record.attributes);
        builder.add_entry(record.body, record.time);
      } catch (const Error& error) {
        if (rejected_count++ == 0) first_error = error.what();
      }
      if (rejected_count > max_rejected_count)
        throw Error("more than {} records are invalid; the first: {}", max_rejected_count, first_error);
      target.budget.check(builder);
    });
    if (rejected_count > 0) {
      settings_->env.counters.overall().add(Counter::requests_refused);
      settings_->log.write_warning(
          fmt::format("http input: rejected {} OTLP records: {}", rejected_count, first_error));
    }
    return {200, otlp::encode_response(encoding, rejected_count, first_error),
            otlp::get_content_type(encoding)};
  }

  /// Each costs an exception, so this bounds the time that one request takes.
  static constexpr std::size_t max_rejected_count = 10'000;

  std::shared_ptr<Settings> settings_;
};

}  // namespace

std::unique_ptr<Codec> make_codec(std::shared_ptr<Settings> settings) {
  return std::make_unique<IngestCodec>(std::move(settings));
}

}  // namespace scribed::http_input
