#include "inputs/common/socket_file.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <boost/filesystem/operations.hpp>

#include "util/descriptor.h"

namespace scribed {
namespace {

/// A datagram connect() to a bound socket of either type fails with anything but ECONNREFUSED.
bool is_stale_socket(const std::string& path) {
  const Descriptor probe(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return ::connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
         errno == ECONNREFUSED;
}

}  // namespace

SocketFile::SocketFile(std::string path) : path_(std::move(path)) {
  namespace filesystem = boost::filesystem;
  boost::system::error_code ignored;  // bind() reports the consequence
  filesystem::create_directories(filesystem::path(path_).parent_path(), ignored);
  const filesystem::file_status status = filesystem::symlink_status(path_, ignored);
  if (!filesystem::exists(status)) return;
  if (status.type() != filesystem::socket_file)
    throw Error("cannot listen on {}: it exists and is not a socket", path_);
  if (!is_stale_socket(path_)) throw_system_error("listen on", path_, EADDRINUSE);
  filesystem::remove(path_, ignored);
}

SocketFile::~SocketFile() {
  if (is_published_) ::unlink(path_.c_str());
}

void SocketFile::publish() {
  is_published_ = true;
  if (::chmod(path_.c_str(), 0666) != 0) throw_system_error("change the mode of", path_);
}

}  // namespace scribed
