#include "inputs/http/http_input.h"

#include <fstream>

#include "inputs/common/network_input.h"
#include "inputs/common/request_budget.h"
#include "inputs/http/ingest_codec.h"

namespace scribed {
namespace {

void load_tokens(const std::string& path, http_input::BearerTokens& tokens) {
  constexpr std::streamsize max_file_size = 1024 * 1024;
  std::ifstream file(path);
  std::string text(max_file_size + 1, '\0');
  if (file) file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) throw_system_error("read token_file", path);
  try {
    if (file.gcount() > max_file_size) throw Error("it exceeds {} bytes", max_file_size);
    tokens.replace(std::string_view(text).substr(0, file.gcount()));
  } catch (const Error& error) {
    throw Error("cannot use token_file {}: {}", path, error.what());
  }
}

std::string read_token_file(Options& options) {
  std::string path = options.text(
      "token_file", "", "A file with one token a line. Requests then need `Authorization: Bearer TOKEN`.");
  if (!options.has("token_file")) return path;
  try {
    if (path.empty()) throw Error("token_file is empty");
    http_input::BearerTokens tokens;
    if (options.is_check()) load_tokens(path, tokens);
  } catch (const Error& error) {
    options.error("token_file", error.what());
  }
  return path;
}

InputFactory configure_http_input(ListenerHost& host, Options& options) {
  const ListenOptions listen = read_listen_options(options, SocketTypes::stream);
  const EntrySettings entries = read_entry_settings(
      options, "http", "the rest of the path for `/ingest/`, and `service.name` for OTLP");
  const std::string message_field = read_message_field(options);
  const std::size_t max_request_size = read_max_request_size(options);
  const std::string token_file = read_token_file(options);
  return [=, &host](const InputContext& context) {
    const auto settings =
        std::make_shared<http_input::Settings>(context.env, entries, message_field, max_request_size);
    settings->entries.metadata = context.metadata;
    NetworkInput::Handlers handlers{[settings](const Peer&) { return http_input::make_codec(settings); }};
    if (!token_file.empty()) handlers.reload_files = [=] { load_tokens(token_file, settings->tokens); };
    return std::make_unique<NetworkInput>(host, context, "http", listen, std::move(handlers));
  };
}

}  // namespace

InputType make_http_input_type(ListenerHost& host) {
  return {"http",
          "Receives text lines and JSON at `POST /ingest/CATEGORY`, and OTLP/HTTP at `POST /v1/logs`.",
          [&host](Options& options, const Routes&) { return configure_http_input(host, options); }};
}

}  // namespace scribed
