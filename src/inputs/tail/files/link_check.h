#pragma once

#include <boost/filesystem/operations.hpp>
#include "inputs/tail/files/tailed_log.h"

namespace scribed::tail {

/// False if a link in the name of `log` has been retargeted, and the scanner has yet to update its home.
inline bool name_leads_to_home(const TailedLog& log) {
  boost::system::error_code error;
  return log.name == log.home || boost::filesystem::equivalent(log.name, log.home, error);
}

}  // namespace scribed::tail
