#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "fs/file_system.h"
#include "net/address.h"
#include "net/http/http_client.h"

namespace scribed {

struct WebHdfsOptions {
  std::vector<Address> name_nodes;
  std::string user;
  HttpClientOptions http;
};

/// The cluster is up, but the file cannot be extended: its last block is missing, or no pipeline can be
/// built.
class HdfsAppendError : public Error {
 public:
  enum class Cause : std::uint8_t { block, pipeline };

  HdfsAppendError(Cause error_cause, const std::string& text) : Error("{}", text), cause(error_cause) {}

  Cause cause;
};

/// The operations of Hadoop's WebHDFS REST API on one cluster. Safe to call from any thread.
/// Paths are hdfs://HOST/PATH, of which only PATH counts. Failures are as in FileSystem.
///
/// Requests go to the name node that last answered as the active one.
class WebHdfs {
 public:
  WebHdfs(const Clock& clock, WebHdfsOptions options)
      : clock_(clock), options_(std::move(options)), http_(clock, options_.http) {}

  /// The length of a file that is being written, or whose writer has died, may be too low.
  std::optional<FileInfo> status(const std::string& path);
  std::vector<std::string> list(const std::string& directory);
  std::string read(const std::string& path, std::uint64_t offset, std::size_t length);

  void create(const std::string& path, std::string_view bytes, bool overwrite);
  /// Fails while another writer holds the file's lease. After a failure, any prefix may have been appended.
  void append(const std::string& path, std::string_view bytes);

  void create_directories(const std::string& directory);
  void rename(const std::string& from, const std::string& to);
  void remove(const std::string& path);
  void set_modified(const std::string& path, std::int64_t nanoseconds);

 private:
  struct Operation {
    const char* method;
    std::string_view action;  // as in "cannot ACTION PATH"
    const std::string& path;
    std::string query;
    std::optional<std::string_view> data{};  // for the data node
    bool may_be_missing = false;

    bool needs_data_node() const { return data || query.starts_with("op=OPEN"); }
  };

  /// The body of the last reply; nothing if the path is missing and may be.
  std::optional<std::string> run(const Operation& operation);
  void run_expecting_true(const Operation& operation);
  HttpClientResponse ask_data_node(const Operation& operation);
  /// `query` is added to the operation's.
  HttpClientResponse ask_name_node(const Operation& operation, const std::string& query);
  std::string get_delegation_query();
  std::string get_exclusion_query();
  void exclude_data_node(const std::string& url);
  HttpClientResponse send(const char* method, const std::string& url, std::optional<std::string_view> data);

  const Clock& clock_;
  WebHdfsOptions options_;
  HttpClient http_;
  std::atomic<std::size_t> active_ = 0;
  std::mutex mutex_;
  std::map<std::string, TimePoint> excluded_data_nodes_;  // by IP address, until that time
  std::string delegation_token_;
  TimePoint token_refresh_time_{};
};

}  // namespace scribed
