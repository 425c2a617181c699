#pragma once

#include "config/options.h"
#include "inputs/tail/config/glob.h"
#include "inputs/tail/containers/envelope.h"
#include "inputs/tail/lines/line_splitter.h"

namespace scribed::tail {

struct FileSelection {
  std::vector<Glob> paths;
  std::string exclude_files{};
  bool symlinks = false;

  std::optional<Pattern> excluded{};

  bool excludes(const std::string& path) const { return excluded && excluded->occurs_in(path); }
  bool contains(const std::string& path) const;
};

/// Which lines an input takes and where it sends them: what tells it from the other tail inputs.
struct Source {
  /// Its cursors are kept under this. It changes with any of the following.
  std::string scope;
  FileSelection files;
  /// Those of earlier inputs with the same purpose, which would send the same messages.
  std::vector<FileSelection> taken;
  std::string category;  // may hold placeholders
  std::string include_lines;
  std::string exclude_lines;
  /// Not part of `scope`, so that setting it repeats nothing.
  LogFormat format = LogFormat::plain;

  bool selects(const std::string& path) const;
  /// Equal for sources that differ only in their files.
  std::uint64_t purpose() const;
  std::string category_of(const std::string& path) const;
  /// The category with `text` for each placeholder.
  std::string category_with(std::string_view text) const;
};

/// Returns the source of the input that `options` reads, and sets `siblings` to the config's others.
Source read_sources(Options& options, std::vector<Source>& siblings);

/// Nothing if `text`, the value of `key`, is empty or has an error, which is reported.
std::optional<Pattern> compile(Options& options, std::string_view key, const std::string& text);

}  // namespace scribed::tail
