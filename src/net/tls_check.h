#pragma once

#include <string>
#include <string_view>

#include "config/options.h"

namespace scribed {

/// Under `--check`, loads the files of `tls_cert_file`, `tls_key_file` and `ca_key` as a connection would,
/// and reports a failure as an error.
void check_tls_files(Options& options, const std::string& cert_file, const std::string& key_file,
                     std::string_view ca_key, const std::string& ca_file);

}  // namespace scribed
