#pragma once

#include "inputs/tail/config/source.h"

namespace scribed::tail {

struct TailOptions {
  Source source;
  /// The other tail inputs of the config.
  std::vector<Source> siblings;
  LineRules lines;
  Duration multiline_timeout{};
  Duration ignore_older{};
  Duration close_inactive{};
  Duration scan_frequency{};
  bool tail_files = false;
  bool read_archives = false;
  std::vector<std::string> rotation_directories;
};

TailOptions read_tail_options(Options& options);

}  // namespace scribed::tail
