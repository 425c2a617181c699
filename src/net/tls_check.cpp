#include "net/tls_check.h"

#include "net/tls_context.h"

namespace scribed {

void check_tls_files(Options& options, const std::string& cert_file, const std::string& key_file,
                     std::string_view ca_key, const std::string& ca_file) {
  if (!options.is_check()) return;
  const auto report_failure = [&](std::string_view key, const auto& load) {
    try {
      load();
    } catch (const Error& error) {
      options.error(key, error.what());
    }
  };
  report_failure("tls_cert_file", [&] { make_tls_context(cert_file, key_file, ""); });
  report_failure(ca_key, [&] { make_tls_context("", "", ca_file); });
}

}  // namespace scribed
