#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "config/options.h"
#include "runtime/clock.h"

namespace scribed {

struct AwsCredentials {
  std::string access_key_id{};
  std::string secret_access_key{};
  std::string session_token{};
  WallTime expiration = WallTime::max();
};

struct AwsCredentialOptions {
  AwsCredentials keys{};
  std::string process{};
  std::string profile{};
  std::string credentials_file{};
};

AwsCredentialOptions read_aws_credential_options(Options& options);

/// Finds credentials in the first of: the config's keys, its `credential_process`, the AWS_* variables
/// (unless the config names a profile or a file), and the profile in the shared credentials and config files.
/// It never uses the network. Thread-safe.
class AwsCredentialProvider {
 public:
  explicit AwsCredentialProvider(AwsCredentialOptions options) : options_(std::move(options)) {}

  /// Throws Error, whose text holds no secret.
  AwsCredentials get_credentials(const Clock& clock);

  /// Makes the next call load the credentials again.
  void invalidate_cache();

 private:
  AwsCredentials load_credentials() const;

  AwsCredentialOptions options_;
  std::mutex mutex_;
  std::optional<AwsCredentials> cached_;
};

/// The value of an environment variable, or `fallback` if it is unset or empty.
std::string get_environment_variable(const char* name, const std::string& fallback = {});

}  // namespace scribed
