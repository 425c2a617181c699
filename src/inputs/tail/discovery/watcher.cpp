#include "inputs/tail/discovery/watcher.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include <algorithm>
#include <array>

#include "fs/file_system.h"
#include "util/bytes.h"

namespace scribed::tail {
namespace {

constexpr std::uint32_t name_events = IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB;
// IN_IGNORED, which ends a watch, also follows the directory's deletion and an unmount.
constexpr std::uint32_t scan_events = IN_IGNORED | IN_MOVE_SELF;

// Enough for the kernel's whole queue at its default size, and yet a flood of events cannot keep us here.
constexpr int max_read_count = 64;

std::string describe_failure(int error) {
  const std::string cause = error == ENOSPC ? "fs.inotify.max_user_watches is reached"
                            : error == EMFILE
                                ? "fs.inotify.max_user_instances or the descriptor limit is reached"
                                : std::generic_category().message(error);
  return fmt::format("inotify cannot watch every directory, so they are scanned each second: {}", cause);
}

}  // namespace

Watcher::Watcher(Health& health)
    : interruption_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)), health_(health, "tail") {
  if (!interruption_) throw_system_error("start", "a tail input");
}

void Watcher::begin_scan() {
  earlier_watches_ = std::exchange(watches_, {});
  directories_.clear();
  if (!inotify_) inotify_ = Descriptor(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  has_failed_ = !inotify_;
  if (has_failed_) health_.raise(describe_failure(errno));
}

void Watcher::end_scan() {
  for (const auto& [watch, directories] : std::exchange(earlier_watches_, {})) {
    if (!watches_.contains(watch)) inotify_rm_watch(inotify_.get(), watch);
  }
  if (!has_failed_) health_.clear();
}

void Watcher::watch(const std::string& directory, Interest interest) {
  if (!inotify_) return;
  const std::uint32_t events = name_events | IN_MOVE_SELF | (interest == Interest::names ? 0 : IN_MODIFY);
  const int watch = inotify_add_watch(inotify_.get(), directory.c_str(), events | IN_ONLYDIR | IN_MASK_ADD);
  if (watch >= 0) {
    watches_[watch].insert(directory);
    directories_.insert(directory);
  } else if (errno == ENOSPC || errno == ENOMEM) {  // other failures show when the directory is listed
    has_failed_ = true;
    health_.raise(describe_failure(errno));
  }
}

Watcher::Changes Watcher::wait(Duration timeout) {
  using std::chrono::milliseconds;
  const auto time = std::chrono::ceil<milliseconds>(std::clamp<Duration>(timeout, {}, milliseconds(60'000)));
  std::array<pollfd, 2> awaited{{{inotify_.get(), POLLIN, 0}, {interruption_.get(), POLLIN, 0}}};
  Changes changes;
  poll(awaited.data(), awaited.size(), static_cast<int>(time.count()));
  if (awaited[0].revents != 0) read_events(changes);
  return changes;
}

void Watcher::interrupt() const { eventfd_write(interruption_.get(), 1); }

void Watcher::read_events(Changes& changes) {
  std::array<char, 65536> buffer;
  ssize_t size = 0;
  for (int reads = 0;
       reads < max_read_count && (size = read(inotify_.get(), buffer.data(), buffer.size())) > 0; ++reads) {
    for (ByteReader in({buffer.data(), static_cast<std::size_t>(size)}); !in.empty();) {
      const auto event = in.word<inotify_event>();
      const std::string_view padded_name = in.raw(event.len);
      if (event.mask & IN_Q_OVERFLOW) changes.needs_scan = true;
      const auto watch = watches_.find(event.wd);
      if (watch == watches_.end()) continue;
      if (event.mask & scan_events) changes.needs_scan = true;
      if (padded_name.empty()) continue;
      for (const std::string& directory : watch->second) {
        ((event.mask & name_events) ? changes.renamed : changes.written)
            .insert(join_path(directory, padded_name.substr(0, padded_name.find('\0'))));
      }
    }
  }
}

}  // namespace scribed::tail
