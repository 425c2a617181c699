#pragma once

#include <array>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace scribed::http_input {

/// The tokens that clients may present. It keeps only their digests. Thread-safe.
class BearerTokens {
 public:
  /// Replaces them with the lines of `text`, without blank lines and surrounding space. Throws Error if there
  /// is none.
  void replace(std::string_view text);

  /// `authorization` is the header's value. Without tokens, all is allowed.
  bool allows(std::string_view authorization) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  static Digest compute_digest(std::string_view token);

  mutable std::mutex mutex_;
  std::vector<Digest> digests_;
};

}  // namespace scribed::http_input
