#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/diagnostics.h"

namespace scribed {

inline constexpr std::size_t max_config_size = 16'000'000;
inline constexpr std::size_t max_config_depth = 32;

struct Setting {
  std::string value;  // up to the first '#'
  std::string raw;    // to the end of the line, for keys whose values may be quoted
  int line = 0;
  int overridden_line = 0;  // of the same key earlier in the block; 0 if there is none
};

/// A `<name>` block, or the whole file. Names and keys are in lower case.
struct Block {
  std::string name;
  int line = 0;
  std::map<std::string, Setting, std::less<>> settings;
  std::vector<Block> blocks;
};

/// What `include=` and `${NAME}` refer to. By default there are no files and no variables.
struct ConfigSources {
  /// The paths that match a glob, sorted. Throws Error.
  std::function<std::vector<std::string>(const std::string& glob)> expand_glob{};
  /// Throws Error.
  std::function<std::string(const std::string& path)> read_file{};
  std::function<std::optional<std::string>(const std::string& name)> find_variable{};
};

/// Reads scribe.conf syntax, as forgivingly as Scribe does. `<store>` blocks are named store0, store1, …
Block parse_config(std::string_view text, Diagnostics& diagnostics, const ConfigSources& sources = {});

}  // namespace scribed
