#pragma once

#include "programs/scribe_ctrl/server_locator.h"
#include "reader/category_reader.h"

namespace scribed {

/// The options that `cat` and `replay` share.
struct Selection {
  std::string source;  // a category, or for `replay` a path
  std::string since;
  std::string until;
  std::string pattern;
  std::string host;
  std::string config_path;
  std::size_t store_number = 0;  // 0: the first, with a notice if there are others
};

/// Prints each distinct line once to standard error.
class ProblemReporter {
 public:
  void report_notice(const std::string& text);
  void report_error(const std::string& text);
  int get_exit_status() const;

  /// Its callbacks refer to this reporter.
  ReadContext make_read_context(FileSystem& files, const TimeRange& range, bool follows);

 private:
  std::set<std::string> reported_;
  bool has_failed_ = false;
};

/// Asks `selection.config_path`, or else `server`, where the category's files are. Throws Error if it has
/// none.
std::vector<OutputPattern> locate_category_files(const Selection& selection, const ServerLocator& server);

}  // namespace scribed
