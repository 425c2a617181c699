#include "net/stream.h"

#include "config/options.h"
#include "net/tls_check.h"

namespace scribed {

TlsOptions read_tls_options(Options& options) {
  TlsOptions tls;
  tls.enabled = options.flag("tls", false, "Connect with TLS.");
  tls.verify = options.flag("tls_verify", true, "Check the server's certificate and host name.");
  tls.ca_file = options.text("tls_ca_file", "", "Trust these certificates (PEM) instead of the system's.");
  tls.cert_file = options.text("tls_cert_file", "", "A client certificate (PEM).");
  tls.key_file = options.text("tls_key_file", "", "Its key. Unset: in `tls_cert_file`.");
  tls.server_name =
      options.text("tls_server_name", "", "The name to expect in the certificate. Unset: the host.");
  for (const char* key : {"tls_ca_file", "tls_cert_file", "tls_key_file", "tls_server_name"}) {
    if (options.has(key) && !options.has("tls")) {
      options.error(key, std::string(key) + " is set, but the connection would be plain; add tls=yes");
    }
  }
  if (tls.enabled) check_tls_files(options, tls.cert_file, tls.key_file, "tls_ca_file", tls.ca_file);
  return tls;
}

}  // namespace scribed
