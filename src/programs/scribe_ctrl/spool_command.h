#pragma once

#include "programs/scribe_ctrl/output.h"
#include "storage/spool_file.h"

namespace scribed {

struct SpoolCommand {
  std::string path;              // a file, or a directory that is searched with all below it
  bool with_categories = false;  // of Scribe's files
  bool summary_only = false;
};

/// `path` if it is a file; for a directory, all regular files below it in the order of delivery. Throws if it
/// does not exist.
std::vector<std::string> list_spool_candidates(const std::string& path);

struct OpenSpoolFile {
  std::unique_ptr<File> file;
  std::optional<SpoolFile> spool;  // nothing if the file is no spool
};
OpenSpoolFile open_spool_file(const std::string& path, bool with_categories);

/// Prints each message as print_message() does, and a line for each file to standard error. Changes nothing.
/// Throws if the path is a file but no spool.
void print_spool(const SpoolCommand& command, Format format);

}  // namespace scribed
