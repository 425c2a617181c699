#pragma once

#include "runtime/memory.h"
#include "stores/hdfs/append_failures.h"
#include "stores/hdfs/webhdfs.h"

namespace scribed {

/// HDFS as a FileSystem. It differs from a local one in these ways:
/// - Writes are gathered in memory, and reach the cluster in large pieces or at sync().
/// - Bytes cannot be replaced. In `overwrite` mode, those that the file already has are taken to be equal.
/// - Opening for writing fails until every earlier writer has let go, so File::info() then has the final
/// size.
/// - A file that has failed fails for good.
/// - A file that HDFS cannot extend still opens, with is_appendable() false.
/// - A link is a plain file that holds its target's name.
class HdfsFileSystem final : public FileSystem {
 public:
  HdfsFileSystem(const Clock& clock, WebHdfsOptions options)
      : cluster_(clock, std::move(options)), append_failures_(clock) {}

  /// The file must not outlive this.
  std::unique_ptr<File> open(const std::string& path, OpenMode mode) override;

  std::optional<FileInfo> info(const std::string& path) override { return cluster_.status(path); }
  std::vector<std::string> list(const std::string& directory) override { return cluster_.list(directory); }
  void create_directories(const std::string& directory) override { cluster_.create_directories(directory); }
  void sync_directory(const std::string&) override {}
  void rename(const std::string& from, const std::string& to) override { cluster_.rename(from, to); }
  void remove(const std::string& path) override { cluster_.remove(path); }
  void link(const std::string& target, const std::string& path) override {
    cluster_.create(path, target, true);
  }
  void copy_attributes(const std::string& from, const std::string& to) override;

 private:
  FileInfo existing(const std::string& path);

  WebHdfs cluster_;
  AppendFailures append_failures_;
  MemoryBudget gathered_;  // by all files
};

}  // namespace scribed
