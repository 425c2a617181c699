#include "protocols/forward/handshake.h"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>

#include "protocols/forward/msgpack.h"
#include "util/error.h"

namespace scribed::forward {
namespace {

// Fluentd refuses a server with its own host name, so this is not the machine's.
constexpr std::string_view server_name = "scribed";

std::string compute_digest(std::string_view salt, std::string_view host, std::string_view nonce,
                           std::string_view shared_key) {
  const std::string text = fmt::format("{}{}{}{}", salt, host, nonce, shared_key);
  std::array<unsigned char, SHA512_DIGEST_LENGTH> digest{};
  SHA512(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::string encode_pong(bool is_authenticated, std::string_view reason, std::string_view digest) {
  MsgpackWriter writer;
  writer.write_array(5).write_string("PONG").write_boolean(is_authenticated).write_string(reason);
  return writer.write_string(server_name).write_string(digest).get_bytes();
}

}  // namespace

// It is 16 bytes of text, since Fluent Bit reads exactly 16 and other clients decode a string as UTF-8.
Handshake::Handshake() {
  std::array<unsigned char, 16> random{};
  if (RAND_bytes(random.data(), random.size()) != 1) throw Error("cannot draw a random nonce");
  for (const unsigned char byte : random) nonce_ += static_cast<char>('0' + byte % 64);
}

std::string Handshake::encode_helo() const {
  MsgpackWriter writer;
  writer.write_array(2).write_string("HELO").write_map(3).write_string("nonce").write_string(nonce_);
  return writer.write_string("auth")
      .write_string("")
      .write_string("keepalive")
      .write_boolean(true)
      .get_bytes();
}

Handshake::Outcome Handshake::answer_ping(std::string_view ping, std::string_view shared_key) const {
  constexpr std::string_view description = "this port requires shared_key, and the client sent no valid PING";
  MsgpackReader reader(ping);
  const auto read_string = [&] { return reader.read_token(Token::Type::string, description).bytes; };
  if (reader.read_token(Token::Type::array, description).number != 6 || read_string() != "PING")
    throw Error("{}", description);
  const std::string_view host = read_string();
  const std::string_view salt = read_string();
  const std::string_view digest = read_string();
  const std::string expected = compute_digest(salt, host, nonce_, shared_key);
  if (digest.size() != expected.size() || CRYPTO_memcmp(digest.data(), expected.data(), expected.size()) != 0)
    return {false, encode_pong(false, "shared_key mismatch", "")};
  return {true, encode_pong(true, "", compute_digest(salt, server_name, nonce_, shared_key))};
}

}  // namespace scribed::forward
