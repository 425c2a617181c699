#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

namespace scribed {

/// Maps the line numbers of a config to files. The main file's lines keep their numbers, and each included
/// file has a range of numbers after them, so that one `int` identifies a line of any file.
class SourceMap {
 public:
  struct Location {
    std::string path;
    int line = 0;
  };

  explicit SourceMap(std::string main_path = {}) : paths_{{0, std::move(main_path)}} {}

  /// Line N of `path` gets the number `line_offset` + N.
  void add_file(int line_offset, std::string path) { paths_[line_offset] = std::move(path); }
  Location find_location(int line) const;
  /// "line 3" in the main file, and "line 3 of PATH" in an included one.
  std::string describe_line(int line) const;

 private:
  std::map<int, std::string> paths_;  // by line offset
};

/// Every problem found in one config, with the files that it includes.
class Diagnostics {
 public:
  struct Problem {
    int line = 0;  // 0 for the file as a whole
    bool is_error = false;
    std::string text;
    auto operator<=>(const Problem&) const = default;
  };

  /// A check also loads the certificates, which a server does only when it needs them.
  enum class Purpose { run, check };

  explicit Diagnostics(std::string file, Purpose purpose = Purpose::run)
      : sources_(std::move(file)), purpose_(purpose) {}

  void error(int line, std::string text) { problems_.insert({line, true, std::move(text)}); }
  void warning(int line, std::string text) { problems_.insert({line, false, std::move(text)}); }

  bool failed() const;
  Purpose get_purpose() const { return purpose_; }
  SourceMap& get_source_map() { return sources_; }
  std::string describe_line(int line) const { return sources_.describe_line(line); }

  /// In line order, without repeats.
  const std::set<Problem>& problems() const { return problems_; }

  /// "FILE:LINE: error: TEXT", printable.
  std::string format(const Problem& problem) const;

 private:
  SourceMap sources_;
  Purpose purpose_;
  std::set<Problem> problems_;
};

}  // namespace scribed
