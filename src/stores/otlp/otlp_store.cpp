#include "stores/otlp/otlp_store.h"

#include <algorithm>

#include "api/throttled_log.h"
#include "stores/http_common/http_batch_store.h"
#include "stores/otlp/logs_encoder.h"

namespace scribed {
namespace {

class OtlpStore final : public HttpBatchStore {
 public:
  OtlpStore(const StoreContext& context, std::shared_ptr<const HttpBatchOptions> options)
      : HttpBatchStore(context, std::move(options)), category_(context.category), log_(env_) {}

 private:
  std::size_t encode_request(const MessageBatch& batch, std::size_t max_size, std::string& body) override {
    return otlp_export::encode_logs_request(batch.messages, max_size, body);
  }

  // A partial success does not say which records were rejected, and OTLP forbids a retry.
  Receipt parse_response(const MessageBatch& batch, std::string_view body) override {
    const auto [rejected_count, error_message] = otlp_export::parse_logs_response(body);
    if (rejected_count > 0) {
      const EndpointOptions& endpoint = get_options().endpoint;
      const auto lost_count = std::min<std::uint64_t>(rejected_count, batch.messages.size());
      env_.counters.of(category_)->add(Counter::lost, lost_count);
      log_.write_warning(fmt::format("category {}: {} dropped {} of {} log records: {}", category_,
                                     endpoint.origin, lost_count, batch.messages.size(),
                                     endpoint.make_excerpt(error_message)));
    }
    return {batch.messages.size()};
  }

  std::string category_;
  ThrottledLog log_;
};

StoreFactory configure_otlp_store(StoreConfig& config) {
  const auto options = read_http_batch_options(config, "otlp", "OTLP",
                                               "The logs endpoint. A URL without a path gets `/v1/logs`.");
  EndpointOptions& endpoint = options->endpoint;
  if (endpoint.url == endpoint.origin || endpoint.url == endpoint.origin + "/")
    endpoint.url = endpoint.origin + "/v1/logs";
  endpoint.add_default_header("Content-Type", "application/x-protobuf");
  return [options](const StoreContext& context) { return std::make_unique<OtlpStore>(context, options); };
}

}  // namespace

StoreType otlp_store_type() {
  return {"otlp", "Exports messages as OpenTelemetry log records, in protobuf over HTTP, at least once.",
          configure_otlp_store};
}

}  // namespace scribed
