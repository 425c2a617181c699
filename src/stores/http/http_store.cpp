#include "stores/http/http_store.h"

#include "protocols/format/message_format.h"
#include "stores/http_common/http_batch_store.h"

namespace scribed {
namespace {

/// Sends one line for each message.
class HttpLinesStore final : public HttpBatchStore {
 public:
  HttpLinesStore(const StoreContext& context, std::shared_ptr<const HttpBatchOptions> options,
                 MessageFormat format)
      : HttpBatchStore(context, std::move(options)), encoder_(std::move(format)) {}

 private:
  std::size_t encode_request(const MessageBatch& batch, std::size_t max_size, std::string& body) override {
    const bool is_raw = encoder_.get_format().is_raw();
    return concatenate_messages(batch, max_size, body, [&](const Message& message) {
      encoder_.append(body, message);
      if (!is_raw || !message.text.ends_with('\n')) body += '\n';
    });
  }

  MessageEncoder encoder_;
};

StoreFactory configure_http_store(StoreConfig& config) {
  const auto options =
      read_http_batch_options(config, "http", "HTTP", "Where to POST. Its path and query are never printed.");
  const MessageFormat format = read_message_format(config, FormatType::json);
  options->endpoint.add_default_header(
      "Content-Type", format.get_type() == FormatType::json ? "application/x-ndjson" : "text/plain");
  return [options, format](const StoreContext& context) {
    return std::make_unique<HttpLinesStore>(context, options, format);
  };
}

}  // namespace

StoreType http_store_type() {
  return {"http", "Posts batches of JSON lines to a URL, at least once.", configure_http_store};
}

}  // namespace scribed
