#pragma once

#include <boost/filesystem/path.hpp>
#include <string>
#include <vector>

namespace scribed::tail {

std::string get_directory(std::string_view path);
std::string_view get_file_name(std::string_view path);

/// A shell pattern for files, where `**` stands for any number of directories. Paths are absolute and normal.
class Glob {
 public:
  struct Part {
    std::string text;
    bool is_literal;

    bool is_any_depth() const { return !is_literal && text == "**"; }
    bool matches(const std::string& name) const;
  };

  /// A relative pattern starts in the working directory.
  explicit Glob(const std::string& pattern);

  bool matches(const std::string& path) const { return follow(path).back(); }
  /// Whether a match could be in or below `directory`.
  bool leads_through(const std::string& directory) const;

  /// The same files, with links resolved in the directories before the first wildcard.
  Glob resolved() const;

  const std::vector<Part>& parts() const { return parts_; }

 private:
  /// For each count of parts, whether so many can match `path`.
  std::vector<bool> follow(const boost::filesystem::path& path) const;
  void add_literal(const boost::filesystem::path& directory);

  std::vector<Part> parts_;
};

/// The patterns that `{a,b}` groups in `pattern` stand for. As in the shell, groups nest, and braces that are
/// escaped, unbalanced or without a comma are literal. Throws Error if there are more than 1,024.
std::vector<std::string> expand_braces(const std::string& pattern);

/// An absolute path without links, as far as it exists.
std::string real_path(const std::string& path);

}  // namespace scribed::tail
