#include "net/redis/client.h"

#include "util/text.h"

namespace scribed::redis {
namespace {

constexpr int max_tries = 8;

std::optional<std::string_view> first_error(const Replies& replies) {
  for (std::size_t i = 0; i < replies.size(); ++i) {
    if (const auto error = replies[i].error()) return error;
  }
  return std::nullopt;
}

/// Whether `error` says that EVALSHA is renamed, or forbidden by an ACL.
bool is_evalsha_disabled(std::string_view error) {
  return (error.starts_with("ERR unknown command") || error.starts_with("NOPERM")) &&
         lower_case(error).contains("evalsha");
}

}  // namespace

Client::IngestRequest::IngestRequest(Client& client, const Request& request)
    : client_(client), request_(request) {
  send_to(client_.locator_.address_of(request.key()), false);
}

void Client::IngestRequest::send_to(const Address& address, bool is_asking) {
  if (connection_) client_.give_back(std::move(connection_));
  connection_ = client_.borrow(address);
  is_asking_ = is_asking;
  send_request();
}

void Client::IngestRequest::send_request() {
  std::optional<Request> inlined;
  if (request_.script() && connection_->get_script_mode() == ScriptMode::by_text)
    inlined = request_.inline_script();
  const Request& request = inlined ? *inlined : request_;
  if (!is_asking_) return connection_->send(request.wire());
  for (const Request::Part& part : request.parts()) {
    connection_->send(Command{"ASKING"});  // which holds for one command or transaction
    connection_->send(request.wire().substr(part.offset, part.size));
  }
}

Replies Client::IngestRequest::receive(std::size_t expected_bytes) {
  Replies replies;
  replies.reserve(expected_bytes);
  for (const Request::Part& part : request_.parts()) {
    if (Replies to_asking; is_asking_) connection_->receive(to_asking);
    for (std::size_t i = 0; i < part.replies; ++i) connection_->receive(replies, request_.blocking_time());
  }
  return replies;
}

Replies Client::IngestRequest::finish(std::size_t expected_bytes) {
  for (int tries = 1;; ++tries) {
    Replies replies = receive(expected_bytes);
    const auto error = first_error(replies);
    if (error && tries < max_tries && remedy(*error)) continue;
    const Address address = connection_->address();
    // A master that was demoted. Its name, or the Sentinels, may lead elsewhere by now.
    if (error && error->find("READONLY") != std::string_view::npos) throw Outage(address, *error);
    if (error) connection_->set_script_mode(ScriptMode::by_digest);  // an ACL may have changed
    client_.give_back(std::move(connection_));
    if (error) throw Refusal(address, request_.key(), *error);
    return replies;
  }
}

/// Sends the request again if that can help.
bool Client::IngestRequest::remedy(std::string_view error) {
  if (remedy_script_error(error)) {
    send_request();
    return true;
  }
  const Address here = connection_->address();
  const bool is_moved = error.starts_with("MOVED ");
  if (!is_moved && !error.starts_with("ASK ")) return false;
  // "MOVED SLOT HOST:PORT", where the host may be empty, or an IPv6 address without brackets.
  const std::size_t slot = error.find(' ') + 1;
  const std::size_t host = error.rfind(' ') + 1;
  const std::size_t port = error.rfind(':') + 1;
  if (host <= slot || port <= host) return false;
  const Address there =
      node_address(error.substr(host, port - 1 - host), to_number(error.substr(port)), here);
  if (is_moved) {
    client_.locator_.note_moved(static_cast<std::uint16_t>(to_number(error.substr(slot, host - 1 - slot))),
                                there);
  }
  send_to(there, !is_moved);
  return true;
}

/// Returns whether `error` is about calling the script by its digest, and the connection is now ready for a
/// retry.
bool Client::IngestRequest::remedy_script_error(std::string_view error) {
  if (!request_.script() || connection_->get_script_mode() == ScriptMode::by_text) return false;
  const bool is_missing = error.starts_with("NOSCRIPT");
  if (!is_missing && !is_evalsha_disabled(error)) return false;
  if (!is_missing || connection_->ask({"SCRIPT", "LOAD", request_.script()->text})[0].error())
    connection_->set_script_mode(ScriptMode::by_text);
  return true;
}

// Redis closes the connection on an argument that is too large, and its error reply, if any, may be lost in
// the reset. Two closures in a row, each just after a successful login, are taken for that.
bool Client::accepts_argument(std::string_view key, std::string_view argument) {
  Command probe{"PING", ""};  // with one argument too many, so that the reply is short
  probe.borrow(argument);
  for (int attempt = 0; attempt < 2; ++attempt) {
    const std::unique_ptr<Connection> connection = locator_.connect(locator_.address_of(key));
    try {
      return !connection->ask(probe)[0].error().value_or("").starts_with("ERR Protocol error");
    } catch (const Disconnection&) {
      continue;
    }
  }
  return false;
}

std::unique_ptr<Connection> Client::borrow(const Address& address) {
  for (;;) {
    std::unique_lock lock(mutex_);
    auto idle = idle_.extract(address);
    lock.unlock();
    if (!idle) return locator_.connect(address);
    if (!idle.mapped()->is_stale()) return std::move(idle.mapped());
  }
}

void Client::give_back(std::unique_ptr<Connection> connection) {
  const std::scoped_lock lock(mutex_);
  const Address& address = connection->address();
  idle_.emplace(address, std::move(connection));
}

void Client::forget(const Address& address) {
  const std::scoped_lock lock(mutex_);
  idle_.erase(address);
}

}  // namespace scribed::redis
