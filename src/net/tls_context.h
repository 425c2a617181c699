#pragma once

#include <array>
#include <boost/asio/ssl/context.hpp>
#include <memory>
#include <string>

#include "util/error.h"

namespace scribed {

/// TLS 1.2 or later, with whichever of the PEM files are named. Throws an Error that names the file.
inline std::shared_ptr<boost::asio::ssl::context> make_tls_context(const std::string& cert_file,
                                                                   const std::string& key_file,
                                                                   const std::string& ca_file) {
  using Context = boost::asio::ssl::context;
  auto context = std::make_shared<Context>(Context::tls);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  // Otherwise OpenSSL would ask the terminal for the passphrase of an encrypted key.
  context->set_password_callback([](std::size_t, Context::password_purpose) { return std::string(); });
  const auto load = [](const std::string& path, const auto& step) {
    try {
      if (!path.empty()) step(path);
    } catch (const boost::system::system_error& error) {
      const auto code = static_cast<unsigned>(error.code().value());
      throw Error("cannot load {}: {}", path,
                  ERR_SYSTEM_ERROR(code) ? std::generic_category().message(ERR_GET_REASON(code))
                                         : error.code().message());
    }
  };
  load(cert_file, [&](const auto& path) { context->use_certificate_chain_file(path); });
  load(key_file.empty() ? cert_file : key_file,
       [&](const auto& path) { context->use_private_key_file(path, Context::pem); });
  // Loading compares a key only with a certificate of the same algorithm.
  if (!cert_file.empty() && SSL_CTX_check_private_key(context->native_handle()) != 1) {
    ERR_clear_error();
    throw Error("cannot load {}: the key does not match the certificate in {}",
                key_file.empty() ? cert_file : key_file, cert_file);
  }
  load(ca_file, [&](const auto& path) { context->load_verify_file(path); });
  return context;
}

/// With a `client_ca_file`, clients need a certificate that it has signed.
inline std::shared_ptr<boost::asio::ssl::context> make_server_tls_context(const std::string& cert_file,
                                                                          const std::string& key_file,
                                                                          const std::string& client_ca_file) {
  auto context = make_tls_context(cert_file, key_file, client_ca_file);
  if (!client_ca_file.empty())
    context->set_verify_mode(boost::asio::ssl::verify_peer | boost::asio::ssl::verify_fail_if_no_peer_cert);
  // Only TLS 1.2 sessions are resumed, and only by ticket. Each context has its own ticket key, so no session
  // outlives a reload of the certificates. Without a session id context, OpenSSL fails a resuming handshake
  // when it verifies clients.
  static constexpr std::array<unsigned char, 7> session_id_context{'s', 'c', 'r', 'i', 'b', 'e', 'd'};
  SSL_CTX* const handle = context->native_handle();
  SSL_CTX_set_session_id_context(handle, session_id_context.data(), session_id_context.size());
  SSL_CTX_set_session_cache_mode(handle, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(handle, 0);
  return context;
}

}  // namespace scribed
