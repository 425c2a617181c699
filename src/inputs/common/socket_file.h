#pragma once

#include <string>

namespace scribed {

/// Owns the path of a Unix socket that is about to be bound.
class SocketFile {
 public:
  /// Creates the directory, and removes a socket that no process is bound to. Throws Error if `path` is in
  /// use or is another kind of file.
  explicit SocketFile(std::string path);
  SocketFile(const SocketFile&) = delete;
  SocketFile& operator=(const SocketFile&) = delete;
  /// Removes the socket, if publish() was called.
  ~SocketFile();

  /// After binding. It lets all users write, as to /dev/log; the directory's mode restricts access.
  void publish();

 private:
  std::string path_;
  bool is_published_ = false;
};

}  // namespace scribed
