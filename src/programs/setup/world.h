#pragma once

#include <random>

#include "fs/directory_index.h"
#include "fs/open_file_limit.h"
#include "fs/posix_file_system.h"
#include "net/local_addresses.h"
#include "net/server/listener_host.h"
#include "net/socket_dialer.h"
#include "programs/setup/console_log.h"
#include "programs/setup/input_types.h"
#include "programs/setup/process.h"
#include "programs/setup/store_types.h"
#include "runtime/event_loop.h"

namespace scribed {

/// The real clock, disk, network and threads, and all store and input types. Making it opens no port or file.
struct World {
  static constexpr std::size_t max_worker_count = 48;

  explicit World(const DescriptorShares& shares) : descriptors(shares) {
    add_store_types(registry, dialer, descriptors.idle_upstream_connections);
    add_input_types(registry, dialer, listener_host);
  }

  static std::uint64_t draw_seed() {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }

  DescriptorShares descriptors;
  SystemClock clock;
  ConsoleLog log;
  DirectoryIndex directory_index{[this](Duration delay, const Task& task) {
    loop.post([this, delay, task] { loop.post_at(clock.now() + delay, task); });
  }};
  PosixFileSystem disk{&directory_index};
  OpenFileLimit limited_disk{disk, descriptors.files};
  SocketDialer dialer;
  EventLoop loop{max_worker_count};
  Environment env{clock, limited_disk, disk, loop, log, Random(draw_seed()), get_host_name()};
  ListenerHost listener_host{loop, env};
  Registry registry;
};

}  // namespace scribed
