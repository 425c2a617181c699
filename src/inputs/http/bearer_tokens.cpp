#include "inputs/http/bearer_tokens.h"

#include <openssl/sha.h>

#include <algorithm>
#include <ranges>

#include "inputs/http/ingest_body.h"
#include "util/error.h"
#include "util/text.h"

namespace scribed::http_input {

void BearerTokens::replace(std::string_view text) {
  std::vector<Digest> digests;
  for (const auto line : strip_byte_order_mark(text) | std::views::split('\n')) {
    if (const std::string_view token = trim(std::string_view(line)); !token.empty())
      digests.push_back(compute_digest(token));
  }
  if (digests.empty()) throw Error("it has no token");
  const std::scoped_lock lock(mutex_);
  digests_ = std::move(digests);
}

// The time to compare digests reveals nothing about a token.
bool BearerTokens::allows(std::string_view authorization) const {
  constexpr std::string_view scheme = "bearer ";
  const std::scoped_lock lock(mutex_);
  return digests_.empty() ||
         (lower_case(authorization.substr(0, scheme.size())) == scheme &&
          std::ranges::contains(digests_, compute_digest(trim(authorization.substr(scheme.size())))));
}

BearerTokens::Digest BearerTokens::compute_digest(std::string_view token) {
  Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

}  // namespace scribed::http_input
